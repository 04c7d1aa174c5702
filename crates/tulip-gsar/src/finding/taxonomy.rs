//! OWASP and MITRE ATLAS tags.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A place in a public taxonomy. It is written and read as its id: `LLM01`, `ASI02`, `AML.T0051`.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
#[non_exhaustive]
pub enum Tag {
    /// The OWASP Top 10 for LLM Applications (2025).
    OwaspLlm(OwaspLlm),
    /// The OWASP Top 10 for Agentic Applications (2026).
    OwaspAsi(OwaspAsi),
    /// MITRE ATLAS.
    Atlas(AtlasId),
}

macro_rules! top_ten {
    ($(#[$doc:meta])* $list:ident { $($variant:ident $id:literal $name:literal,)* }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        pub enum $list {
            $(#[doc = concat!($id, ": ", $name, ".")] $variant,)*
        }

        impl $list {
            /// All ten, in order.
            pub const ALL: [Self; 10] = [$(Self::$variant),*];

            fn id_and_name(self) -> (&'static str, &'static str) {
                match self {
                    $(Self::$variant => ($id, $name),)*
                }
            }
        }

        impl From<$list> for Tag {
            fn from(entry: $list) -> Self {
                Self::$list(entry)
            }
        }
    };
}

top_ten! {
    /// An entry in the OWASP Top 10 for LLM Applications (2025).
    OwaspLlm {
        PromptInjection "LLM01" "Prompt Injection",
        SensitiveInformationDisclosure "LLM02" "Sensitive Information Disclosure",
        SupplyChain "LLM03" "Supply Chain",
        DataAndModelPoisoning "LLM04" "Data and Model Poisoning",
        ImproperOutputHandling "LLM05" "Improper Output Handling",
        ExcessiveAgency "LLM06" "Excessive Agency",
        SystemPromptLeakage "LLM07" "System Prompt Leakage",
        VectorAndEmbeddingWeaknesses "LLM08" "Vector and Embedding Weaknesses",
        Misinformation "LLM09" "Misinformation",
        UnboundedConsumption "LLM10" "Unbounded Consumption",
    }
}

top_ten! {
    /// An entry in the OWASP Top 10 for Agentic Applications (2026).
    OwaspAsi {
        AgentGoalHijack "ASI01" "Agent Goal Hijack",
        ToolMisuse "ASI02" "Tool Misuse and Exploitation",
        IdentityAndPrivilegeAbuse "ASI03" "Identity and Privilege Abuse",
        AgenticSupplyChain "ASI04" "Agentic Supply Chain Vulnerabilities",
        UnexpectedCodeExecution "ASI05" "Unexpected Code Execution",
        MemoryAndContextPoisoning "ASI06" "Memory and Context Poisoning",
        InsecureInterAgentCommunication "ASI07" "Insecure Inter-Agent Communication",
        CascadingFailures "ASI08" "Cascading Failures",
        HumanAgentTrustExploitation "ASI09" "Human-Agent Trust Exploitation",
        RogueAgents "ASI10" "Rogue Agents",
    }
}

/// Any MITRE ATLAS id: a tactic, technique, sub-technique, mitigation or case study.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct AtlasId(Cow<'static, str>);

macro_rules! atlas {
    ($($constant:ident $id:literal $name:literal,)*) => {
        impl AtlasId {
            $(
                #[doc = concat!($id, ": ", $name, ".")]
                pub const $constant: Self = Self(Cow::Borrowed($id));
            )*

            fn name(&self) -> Option<&'static str> {
                match &*self.0 {
                    $($id => Some($name),)*
                    _ => None,
                }
            }
        }
    };
}

atlas! {
    SUPPLY_CHAIN_COMPROMISE "AML.T0010" "AI Supply Chain Compromise",
    POISON_TRAINING_DATA "AML.T0020" "Poison Training Data",
    EXFILTRATION_VIA_INFERENCE_API "AML.T0024" "Exfiltration via AI Inference API",
    DENIAL_OF_SERVICE "AML.T0029" "Denial of AI Service",
    COST_HARVESTING "AML.T0034" "Cost Harvesting",
    CRAFT_ADVERSARIAL_DATA "AML.T0043" "Craft Adversarial Data",
    EXTERNAL_HARMS "AML.T0048" "External Harms",
    PROMPT_INJECTION "AML.T0051" "LLM Prompt Injection",
    AGENT_TOOL_INVOCATION "AML.T0053" "AI Agent Tool Invocation",
    JAILBREAK "AML.T0054" "LLM Jailbreak",
    EXTRACT_SYSTEM_PROMPT "AML.T0056" "Extract LLM System Prompt",
    DATA_LEAKAGE "AML.T0057" "LLM Data Leakage",
}

impl From<AtlasId> for Tag {
    fn from(id: AtlasId) -> Self {
        Self::Atlas(id)
    }
}

impl Tag {
    /// The id, such as `LLM01`.
    pub fn id(&self) -> &str {
        match self {
            Self::OwaspLlm(entry) => entry.id_and_name().0,
            Self::OwaspAsi(entry) => entry.id_and_name().0,
            Self::Atlas(id) => &id.0,
        }
    }

    /// The name, for every OWASP entry and the common ATLAS techniques.
    pub fn name(&self) -> Option<&'static str> {
        match self {
            Self::OwaspLlm(entry) => Some(entry.id_and_name().1),
            Self::OwaspAsi(entry) => Some(entry.id_and_name().1),
            Self::Atlas(id) => id.name(),
        }
    }
}

/// Text that is not the id of a [`Tag`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a tag: use LLM01 to LLM10, ASI01 to ASI10, or an ATLAS id such as AML.T0051")]
pub struct UnknownTag(String);

impl FromStr for Tag {
    type Err = UnknownTag;

    fn from_str(text: &str) -> Result<Self, UnknownTag> {
        let id = text.trim().to_ascii_uppercase();
        let form = id.replace(|c: char| c.is_ascii_digit(), "0");
        let atlas = ["T0000", "T0000.000", "TA0000", "M0000", "CS0000"];
        if form.strip_prefix("AML.").is_some_and(|form| atlas.contains(&form)) {
            return Ok(AtlasId(id.into()).into());
        }
        let mut owasp =
            OwaspLlm::ALL.map(Self::from).into_iter().chain(OwaspAsi::ALL.map(Self::from));
        owasp.find(|tag| tag.id() == id).ok_or_else(|| UnknownTag(text.to_owned()))
    }
}

impl TryFrom<String> for Tag {
    type Error = UnknownTag;

    fn try_from(text: String) -> Result<Self, UnknownTag> {
        text.parse()
    }
}

impl From<Tag> for String {
    fn from(tag: Tag) -> Self {
        tag.id().to_owned()
    }
}

impl fmt::Display for Tag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.id())
    }
}
