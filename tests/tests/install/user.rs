//! An ordinary user, who can write neither to the installation nor to the home, and whose every path has a space.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use ptrace_tests::ledger::assert_traffic;
use ptrace_tests::{Json, Mpi, Scratch, is_root, run};

const PREFIX: &str = "my tools";
const HOME: &str = "my home";
const WORK: &str = "my work";
const TEMPORARY: &str = "my work/my scratch";
const NOBODY: &str = "65534";

pub struct User(Scratch);

impl User {
    /// `install` fills the folder that it is given.
    pub fn with_installed(install: impl FnOnce(&Path)) -> Self {
        let user = Self(Scratch::default());
        for folder in [PREFIX, HOME, TEMPORARY] {
            fs::create_dir_all(user.0.path(folder)).unwrap();
        }
        install(&user.0.path(PREFIX));
        for change in [&["a+rX", "."][..], &["a+w", WORK], &["a-w", PREFIX, HOME]] {
            run(user.0.command(&["chmod", "-R"]).args(change)).success();
        }
        assert!(!run(&mut user.command(&["sh", "-c", r#"touch "$HOME/file""#])).status.success());
        user
    }

    pub fn installed(&self, name: &str) -> String {
        self.0.path(PREFIX).join(name).to_str().unwrap().to_owned()
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.0.path(WORK).join(name)
    }

    /// Puts a program where this user can run it, which the checkout may not be.
    pub fn copy(&self, program: &str) -> &'static str {
        fs::copy(program, self.file("my app")).unwrap();
        run(Command::new("chmod").arg("a+rx").arg(self.file("my app"))).success();
        "./my app"
    }

    pub fn command(&self, words: &[impl AsRef<str>]) -> Command {
        let as_nobody = ["setpriv", "--reuid", NOBODY, "--regid", NOBODY, "--clear-groups"];
        let mut command = self.0.command(if is_root() { &as_nobody[..] } else { &["env"] });
        command.args(words.iter().map(AsRef::as_ref)).current_dir(self.0.path(WORK)).env_clear();
        command.env("PATH", format!("{}:/usr/bin:/bin", self.installed("bin")));
        command.env("HOME", self.0.path(HOME)).env("TMPDIR", self.0.path(TEMPORARY));
        command
    }

    pub fn summary(&self, trace: &str) -> Json {
        let text = run(&mut self.command(&["ptrace-run", "summary", trace, "--json"])).success();
        serde_json::from_str(&text).unwrap()
    }

    /// Gives the program's output.
    pub fn trace(&self, name: &str, launch: &[impl AsRef<str>]) -> String {
        run(self.command(&["ptrace-run", "-o", name]).args(launch.iter().map(AsRef::as_ref))).success()
    }

    pub fn traces_opens_and_reports(&self) {
        for (name, mpi) in [("on Open MPI", Mpi::open_mpi()), ("on MPICH", Mpi::mpich())] {
            let ledger = self.trace(name, &mpi.launch(4, &[self.copy(&mpi.build("traffic.c", &[])), "ring"]));
            assert_traffic(name, &self.summary(name), &ledger);
        }
        self.opens_and_reports("on MPICH", "traffic.c:");
    }

    /// `shown` is a text that the report must have.
    pub fn opens_and_reports(&self, input: &str, shown: &str) {
        run(&mut self.command(&["ptrace-run", "report", input, "-o", "my report.html"])).success();
        assert!(fs::read_to_string(self.file("my report.html")).unwrap().contains(shown), "{input}");

        let view = ["ptrace-run", "view", input, "--", "--screenshot", "my picture.png"];
        // xvfb-run itself cannot have a space in TMPDIR.
        let ours = format!("TMPDIR={}", self.0.path(TEMPORARY).display());
        run(self.command(&["xvfb-run", "--auto-servernum", "env", &ours]).args(view).env_remove("TMPDIR"))
            .success();
        // An empty window of that size compresses to under 10 kB.
        let picture = fs::read(self.file("my picture.png")).unwrap();
        assert!(picture.starts_with(b"\x89PNG") && picture.len() > 40_000, "{} bytes", picture.len());
        fs::remove_file(self.file("my picture.png")).unwrap();
    }
}

impl Drop for User {
    fn drop(&mut self) {
        run(&mut self.0.command(&["chmod", "-R", "u+w", PREFIX, HOME]));
    }
}
