//! `cargo install --locked --git`.

use std::fs;
use std::process::Command;
use std::sync::LazyLock;

use ptrace_tests::project_root;
use tempfile::TempDir;

use crate::build;
use crate::tarball::TARBALL;
use crate::user::User;

/// The URL of a repository whose one commit is the working tree.
fn snapshot() -> String {
    let repository = project_root().join("target/snapshot.git");
    let _ = fs::remove_dir_all(&repository);
    build(Command::new("git").args(["init", "--bare"]).arg(&repository));
    for step in [&["add", "--all"][..], &["commit", "--message", "The working tree"]] {
        let mut git = Command::new("git");
        git.current_dir(project_root()).env("GIT_DIR", &repository).env("GIT_WORK_TREE", project_root());
        git.env("GIT_CONFIG_GLOBAL", "/dev/null").env_remove("GIT_INDEX_FILE");
        build(git.args(["-c", "user.name=test", "-c", "user.email=test@localhost"]).args(step));
    }
    format!("file://{}", repository.display())
}

/// A build folder with the dependencies that the tarball's build has compiled, and none of our crates:
/// cargo takes what it checks out to be unchanging, and would install those however old they are.
fn dependencies() -> TempDir {
    LazyLock::force(&TARBALL);
    let target = project_root().join("target");
    let folder = TempDir::with_prefix_in("install-", &target).unwrap();
    let copy = r#"mkdir "$0" && cp -al deps build "$0" && cp -a .fingerprint "$0" && cd "$0" &&
                  rm -rf deps/*ptrace_* build/ptrace-* .fingerprint/ptrace-*"#;
    build(
        Command::new("sh")
            .args(["-c", copy])
            .arg(folder.path().join("debug"))
            .current_dir(target.join("debug")),
    );
    folder
}

#[test]
fn what_cargo_installs_traces_opens_and_reports() {
    let user = User::with_installed(|prefix| {
        let (target, mut cargo) = (dependencies(), Command::new(env!("CARGO")));
        cargo.args(["install", "--locked", "--git", &snapshot(), "ptrace-run", "ptrace-view", "--debug"]);
        cargo.arg("--target-dir").arg(target.path()).arg("--root").arg(prefix).current_dir(prefix);
        build(cargo.env_remove("PTRACE_PRELOAD_LIBRARY").env("CARGO_INCREMENTAL", "0"));
    });
    user.traces_opens_and_reports();
}
