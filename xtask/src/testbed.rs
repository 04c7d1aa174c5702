//! Throw-away servers for Tulip's own tests.

use std::io::{self, Error};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// A PostgreSQL server of its own, on a free loopback port. Dropping it stops and deletes it.
///
/// It needs the server's programs, which `pg_config` finds, and `openssl` for its certificate.
#[derive(Debug)]
pub struct Postgres {
    dir: tempfile::TempDir,
    programs: PathBuf,
    port: u16,
    /// The server refuses to run as root, so root runs it as `postgres`.
    is_root: bool,
}

impl Postgres {
    /// Creates and starts a server. It offers TLS, with a self-signed certificate for `localhost`.
    pub fn start() -> io::Result<Self> {
        let server = Self {
            dir: tempfile::tempdir()?,
            programs: output(Command::new("pg_config").arg("--bindir"))?.into(),
            port: TcpListener::bind("127.0.0.1:0")?.local_addr()?.port(),
            is_root: output(Command::new("id").arg("-u"))? == "0",
        };
        if server.is_root {
            output(Command::new("chown").arg("postgres").arg(server.dir.path()))?;
        }
        server.run(&server.programs.join("initdb"), "-D data -A trust -U postgres -E UTF8 -N")?;
        server.run(
            Path::new("openssl"),
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost \
             -addext subjectAltName=DNS:localhost -addext basicConstraints=critical,CA:FALSE \
             -keyout data/server.key -out data/server.crt",
        )?;
        let settings = format!(
            "port = {}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = ''\nssl = on\n",
            server.port
        );
        std::fs::write(server.dir.path().join("data/postgresql.auto.conf"), settings)?;
        server.resume()?;
        Ok(server)
    }

    /// The URL of its database.
    pub fn url(&self) -> String {
        format!("postgres://postgres@127.0.0.1:{}/postgres", self.port)
    }

    /// The file that holds its certificate.
    pub fn certificate(&self) -> PathBuf {
        self.dir.path().join("data/server.crt")
    }

    /// Runs SQL, and gives what it printed.
    pub fn query(&self, sql: &str) -> io::Result<String> {
        output(Command::new(self.programs.join("psql")).args([&self.url(), "-XAtc", sql]))
    }

    /// Stops it with no shutdown, as a crash would.
    pub fn crash(&self) -> io::Result<()> {
        self.run(&self.programs.join("pg_ctl"), "-D data -w -m immediate stop")
    }

    /// Starts it again, and waits until it has recovered.
    pub fn resume(&self) -> io::Result<()> {
        self.run(&self.programs.join("pg_ctl"), "-D data -w -l log start")
    }

    fn run(&self, program: &Path, arguments: &str) -> io::Result<()> {
        let mut command = Command::new(if self.is_root { Path::new("runuser") } else { program });
        if self.is_root {
            command.args(["-u", "postgres", "--"]).arg(program);
        }
        output(command.args(arguments.split_whitespace()).current_dir(&self.dir)).map(drop)
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        drop(self.crash());
    }
}

fn output(command: &mut Command) -> io::Result<String> {
    let ran = command.stdin(Stdio::null()).output();
    let ran = ran.map_err(|error| Error::other(format!("cannot run {command:?}: {error}")))?;
    match ran.status.success() {
        true => Ok(String::from_utf8_lossy(&ran.stdout).trim().into()),
        false => {
            Err(Error::other(format!("{command:?}: {}", String::from_utf8_lossy(&ran.stderr))))
        }
    }
}
