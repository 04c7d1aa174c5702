// Scenes for browser.rs, which plays the agent: node browser.cjs SCENE URL TULIP

const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const { once } = require("node:events");
const { createServer } = require("node:http");
const { createInterface } = require("node:readline");
const { chromium } = require("playwright-core");

const [scene, baseURL, binary] = process.argv.slice(2);
const outcomes = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
const tulip = (...args) => JSON.parse(execFileSync(binary, ["--json", ...args]));
const PHONE = { viewport: { width: 360, height: 740 }, hasTouch: true, isMobile: true };
const complaints = [];

// Arguments are JSON text, since JavaScript would round a large integer.
async function call(name, args) {
  console.log(name, args);
  return JSON.parse((await outcomes.next()).value);
}
const hold = async (name, args) => (await call(name, args)).pending.id;
const button = (page, name) => page.getByRole("button", { name, exact: true });
const open = (page, name) => page.locator("summary", { hasText: name }).click();
const sees = (page, selector, text) => page.locator(selector, { hasText: text }).waitFor();

async function visit(browser, path, options) {
  const page = await browser.newPage({ baseURL, ...options });
  page.on("pageerror", (error) => complaints.push(error));
  page.on("console", (it) => /Content Security|Trusted/.test(it.text()) && complaints.push(it.text()));
  await page.goto(path);
  return page;
}

async function signIn(page, token) {
  await page.getByLabel("Your token").fill(token);
  await page.keyboard.press("Enter");
}

async function visitAs(browser, name, path, options) {
  const page = await visit(browser, path, options);
  await signIn(page, tulip("token", "add", name).token);
  await sees(page, ".who", name);
  await page.waitForLoadState();
  return page;
}

async function tabTo(page, locator) {
  for (let presses = 0; !(await locator.evaluate((it) => it === document.activeElement)); presses++) {
    assert(presses < 20, "the keyboard cannot reach it");
    await page.keyboard.press("Tab");
  }
}

// Where every control is.
const layout = (page) =>
  page.$$eval("nav a, .button, button, input, textarea, .rows a", (all) =>
    all.filter((it) => it.checkVisibility({ visibilityProperty: true })).map((it) => it.getBoundingClientRect().toJSON()),
  );

const scenes = {
  async decide(browser) {
    const markup = '<img src=x onerror="document.title=1"><script>document.title=1</script>';
    const approved = JSON.stringify({ note: `${markup}\u202e` });
    const edited = '{"account":18446744073709551615,"amount":900,"card":"4242","memo":"a\u202eb\\n</textarea>"}';
    const rejected = '{"amount":5000}';
    for (const args of [approved, edited, rejected]) await hold("issue_refund", args);
    await call("send_mail", '{"to":"a@example.com"}');

    // The first is approved with the keyboard alone.
    const page = await visitAs(browser, "alice", "/");
    await tabTo(page, page.locator("#rows a").first());
    await page.keyboard.press("Enter");
    assert.equal(await page.locator("#arguments dd").innerText(), `${markup}\\u202e`);
    assert.equal(await page.locator("blockquote").innerText(), "My order arrived <b>broken</b>.\nPlease refund it.");
    assert.equal(await page.locator("main img, main script, main b").count(), 0);
    await sees(page, "article", "Refunds over $100 need finance.");
    await sees(page, "#votes", /large-refunds needs 1\s+of alice, bob/);
    await sees(page, "#left", /2[34] h left/);
    await tabTo(page, button(page, "Approve"));
    await page.keyboard.press("Enter");
    await sees(page, "#status", "Approved");
    assert.equal((await call("issue_refund", approved)).done.output, approved);

    await sees(page, "a:focus", "Next");
    await page.keyboard.press("Enter");
    await sees(page, "#arguments", "18446744073709551615");
    assert(!(await page.locator("article").textContent()).includes('"4242"'));
    await open(page, "Edit");
    await page.locator("#approve:disabled").waitFor();
    const field = page.getByLabel("Arguments to run instead");
    await field.fill((await field.inputValue()).replace("900", "500"));
    await button(page, "Approve with these arguments").click();
    await sees(page, ".edited", /amount\s*500\s*was 900/);
    assert.equal((await call("issue_refund", edited)).done.output, edited.replace("900", "500"));

    await page.getByRole("link", { name: "Next" }).click();
    await open(page, "Reject");
    await page.getByLabel("Your reason").fill("Far too much.");
    await button(page, "Reject this call").click();
    await sees(page, "#status", "Rejected");
    assert.match((await call("issue_refund", rejected)).refused.reason, /Far too much\./);

    await page.getByRole("link", { name: "Doubts" }).click();
    await page.getByRole("link", { name: "send_mail" }).click();
    await page.getByLabel("It did not take effect").check();
    await button(page, "Resolve").click();
    await sees(page, "h1", "resolved");

    await page.getByRole("link", { name: "Activity" }).click();
    await sees(page, "#rows", "No effect");
    await sees(page, "#status", "Trail verified");
    const decisions = await page.locator("#rows .when").allInnerTexts();
    assert.deepEqual(decisions, ["No effect", "Rejected", "Edited", "Approved"]);
  },

  async refuse(browser) {
    const id = await hold("issue_refund", '{"amount":500}');
    const showsNothing = async (page) => {
      await page.getByLabel("Your token").waitFor();
      assert.doesNotMatch(await page.content(), /issue_refund|amount/);
    };

    const stranger = await visit(browser, `/holds/${id}`);
    await showsNothing(stranger);
    await signIn(stranger, "tulip_guess");
    await sees(stranger, "[role=alert]", "unknown");
    await showsNothing(stranger);

    const eve = await visitAs(browser, "eve", `/holds/${id}`);
    await button(eve, "Approve").click();
    await sees(eve, "[role=alert]", "do not name this approver");

    // Alice is writing when her token is revoked, and Bob is only looking.
    const [alice, bob] = [await visitAs(browser, "alice", `/holds/${id}`), await visitAs(browser, "bob", "/")];
    await open(alice, "Reject");
    await alice.getByLabel("Your reason").fill("Half a thought");
    for (const name of ["alice", "bob"]) tulip("token", "revoke", name);
    await showsNothing(bob);
    await sees(alice, "#connection", "session has ended");
    assert.equal(await alice.getByLabel("Your reason").inputValue(), "Half a thought");
    await button(alice, "Reject this call").click();
    await showsNothing(alice);

    const { status, approvals } = tulip("approvals", "show", id);
    assert.deepEqual({ status, approvals }, { status: "pending", approvals: [] });
  },

  async neighbour(browser) {
    const id = await hold("issue_refund", '{"amount":500}');
    const page = await visitAs(browser, "alice", "/");

    const cookies = [];
    const server = createServer((request, response) => {
      cookies.push(request.headers.cookie);
      response.writeHead(200, { "content-type": "text/html" }).end(`<a href="${baseURL}/holds/${id}">A hold</a>`);
    }).listen(0, "127.0.0.1");
    await once(server, "listening");
    server.unref();
    for (const path of ["/", "/s/", `/holds/${id}`]) await page.goto(`http://127.0.0.1:${server.address().port}${path}`);
    assert.deepEqual(new Set(cookies), new Set([undefined]));

    await page.getByRole("link", { name: "A hold" }).click();
    await sees(page, "h1", "issue_refund");
    await button(page, "Sign out").click();
    await page.getByLabel("Your token").waitFor();
    assert.deepEqual(await page.context().cookies(), []);
  },

  async update(browser) {
    const page = await visitAs(browser, "alice", "/", PHONE);
    await sees(page, ".empty", "Nothing is waiting");
    const first = await hold("issue_refund", '{"amount":500}');
    const id = await hold("wire", `{"amount":900,"to":"${"x".repeat(300)}"}`);
    await sees(page, "#rows", "wire");

    await page.getByRole("searchbox").fill("half");
    let before = await layout(page);
    tulip("approvals", "approve", first, "--as", "bob");
    for (let n = 0; n < 12; n++) await hold("restart", `{"n":${n}}`);
    await sees(page, "#rows", "n: 11");
    await sees(page, ".gone", "issue_refund");
    assert.deepEqual((await layout(page)).slice(0, before.length), before);
    assert.equal(await page.locator(":focus").inputValue(), "half");

    await page.getByRole("link", { name: "wire" }).tap();
    await open(page, "Reject");
    await page.getByLabel("Your reason").fill("I am not sure that");
    before = await layout(page);
    tulip("approvals", "approve", id, "--as", "bob");
    await sees(page, "#votes", "bob approved");
    tulip("approvals", "approve", id, "--as", "bob", "--args", '{"amount":9000}');
    await sees(page, "#status", "Edited");
    assert.deepEqual(await layout(page), before);
    assert.equal(await page.locator(":focus").inputValue(), "I am not sure that");
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), PHONE.viewport.width);

    // The page still shows 900, so its button must not approve 9000.
    await open(page, "Reject");
    await button(page, "Approve").tap();
    await sees(page, "[role=alert]", /Nothing was decided\. bob edited this call/);
    await sees(page, ".edited", /amount\s*9000\s*was 900/);
    assert.equal(tulip("approvals", "show", id).status, "pending");
    await button(page, "Approve").tap();
    await sees(page, "#status", "Approved");
  },
};

(async () => {
  const executablePath = process.env.TULIP_TEST_CHROMIUM;
  assert(executablePath, "TULIP_TEST_CHROMIUM is not set; run .ci/browser");
  const browser = await chromium.launch({ executablePath, args: ["--disable-quic"] });
  try {
    await scenes[scene](browser);
    assert.deepEqual(complaints, []);
  } finally {
    await browser.close();
    process.stdin.destroy();
  }
})();
