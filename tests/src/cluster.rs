//! Several hosts on one machine: each has its own network, name, shared memory and clock.
//!
//! Every namespace is held by a process that ends with the test, and the machine's own network is not
//! touched. A user other than root needs user namespaces.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Stdio};

use crate::{Mpi, Scratch, is_root, run};

pub struct Cluster {
    files: Scratch,
    /// The namespace of the switch, which no host can see.
    switch: Holder,
    hosts: Vec<Holder>,
}

/// A `cat` that lives until its input closes.
struct Holder {
    child: Child,
    pid: String,
}

impl Holder {
    /// `enter` makes the namespaces, in which `setup` then runs.
    fn start(files: &Scratch, enter: &[String], setup: &str) -> Self {
        let mut command = files.command(enter);
        command
            .args(["sh", "-ec", &format!("{setup}; echo $$; exec cat")])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let (mut child, mut pid) = (command.spawn().unwrap(), String::new());
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut pid).unwrap();
        assert!(!pid.is_empty(), "cannot make namespaces for test hosts; that takes root or user namespaces");
        Self { child, pid: pid.trim().into() }
    }

    fn enter(&self, namespaces: &str) -> Vec<String> {
        let user = if is_root() { "" } else { "--user --preserve-credentials" };
        words(&format!("nsenter --target {} {user} {namespaces}", self.pid))
    }
}

impl Drop for Holder {
    fn drop(&mut self) {
        drop(self.child.stdin.take());
        let _ = self.child.wait();
    }
}

fn words(line: &str) -> Vec<String> {
    line.split_whitespace().map(str::to_owned).collect()
}

/// `ip` and `tc` are not on an ordinary user's path.
const PATH: &str = "PATH=$PATH:/usr/sbin:/sbin";
/// What `nsenter` takes over from a host.
const HOST: &str = "--net --uts --ipc --mount --time --wd=.";
const CLOCK_SOURCE: &str = "/sys/devices/system/clocksource/clocksource0/current_clocksource";

impl Cluster {
    /// Hosts `node0`, `node1`, ... on one switch, each host's clock 3,000 seconds ahead of the last.
    pub fn new(hosts: usize) -> Self {
        let files = Scratch::default();
        let names: String = (0..hosts).map(|host| format!("{} node{host}\n", Self::address(host))).collect();
        fs::write(files.path("hosts"), format!("127.0.0.1 localhost\n{names}")).unwrap();
        // A time namespace shifts only the kernel's clocks, so the hosts must not trust the processor's.
        fs::write(files.path("clocksource"), "hpet\n").unwrap();
        let user = if is_root() { "" } else { "--user --map-root-user" };
        let bridge = format!("{PATH}; ip link add switch0 up type bridge");
        let switch = Holder::start(&files, &words(&format!("unshare {user} --net")), &bridge);
        let mut cluster = Self { files, switch, hosts: Vec::new() };
        (0..hosts).for_each(|host| cluster.add_host(host));
        cluster.write_remote_shell();
        cluster
    }

    fn address(host: usize) -> String {
        format!("10.77.0.{}", host + 1)
    }

    fn add_host(&mut self, host: usize) {
        let unshare =
            words(&format!("unshare --net --uts --ipc --mount --time --monotonic {} --fork", 3000 * host));
        let setup =
            format!("hostname node{host}; mount -t tmpfs shm /dev/shm; mount --bind hosts /etc/hosts");
        let holder = Holder::start(&self.files, &[self.switch.enter("--net"), unshare].concat(), &setup);
        self.on_switch(&format!(
            "ip link add port{host} up master switch0 type veth peer name eth0 netns {}",
            holder.pid
        ));
        // MPI libraries look for their devices in /sys/class/net, which shows the network of whoever mounted it.
        let network = format!(
            "ip link set lo up; ip address add {}/24 dev eth0; ip link set eth0 up; mount -t sysfs sys /sys; \
             mount --bind {} {CLOCK_SOURCE}",
            Self::address(host),
            self.files.path("clocksource").display()
        );
        self.hosts.push(holder);
        self.shell(self.on(host, &[] as &[&str]), &network);
    }

    /// Stands in for ssh: like it, it passes on none of the caller's environment.
    fn write_remote_shell(&self) {
        // It is called on a host, which is in the user namespace already and cannot enter it again.
        let case = |host: usize| {
            let enter = format!("nsenter --target {} {HOST}", self.hosts[host].pid);
            format!("node{host}) exec env -i HOME=\"$HOME\" PATH=\"$PATH\" {enter} sh -c \"$*\";;\n")
        };
        let cases: String = (0..self.hosts.len()).map(case).collect();
        let script = format!(
            "#!/bin/sh\nwhile [ \"${{1#-}}\" != \"$1\" ]; do shift; done\nhost=$1; shift\ncase $host in\n{cases}esac\nexit 255\n"
        );
        fs::write(self.files.path("remote"), script).unwrap();
        fs::set_permissions(self.files.path("remote"), fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn shell(&self, enter: Vec<String>, script: &str) {
        run(self.files.command(&enter).args(["sh", "-ec", &format!("{PATH}; {script}")])).success();
    }

    /// Runs a shell script where the switch is: its bridge is `switch0`, and host N is on `portN`.
    pub fn on_switch(&self, script: &str) {
        self.shell(self.switch.enter("--net"), script);
    }

    /// Slows what each host receives to a rate as `tc` writes it, such as `200mbit`.
    pub fn limit_rate(&self, rate: &str) {
        for host in 0..self.hosts.len() {
            self.on_switch(&format!(
                "tc qdisc replace dev port{host} root tbf rate {rate} burst 64kb latency 100ms"
            ));
        }
    }

    /// The words that run `command` on one host, in the caller's folder.
    pub fn on(&self, host: usize, command: &[impl AsRef<str>]) -> Vec<String> {
        let enter = self.hosts[host].enter(HOST);
        enter.into_iter().chain(command.iter().map(|word| word.as_ref().to_owned())).collect()
    }

    /// The launch, to run on host 0, of `per_host` ranks on each host.
    pub fn launch(&self, mpi: &Mpi, per_host: usize, command: &[impl AsRef<str>]) -> Vec<String> {
        let hosts: Vec<_> = (0..self.hosts.len()).map(|host| format!("node{host}:{per_host}")).collect();
        let (hosts, remote) = (hosts.join(","), self.files.path("remote").display().to_string());
        let options = match mpi.is_open_mpi() {
            true => format!(
                "--host {hosts} --bind-to none --mca plm_rsh_agent {remote} --mca mpi_yield_when_idle 1"
            ),
            false => format!("-hosts {hosts} -ppn {per_host} -launcher ssh -launcher-exec {remote}"),
        };
        Mpi { launcher: format!("{} {options}", mpi.launcher), ..mpi.clone() }
            .launch((per_host * self.hosts.len()) as u32, command)
    }
}
