//! Moves a cluster's hosts onto several switches, with links of a given rate and short queues.

use std::fmt::Write;

use crate::{Cluster, Scratch, run};

/// Jumbo frames keep the headers to 1% of what a link carries.
const FRAME: u32 = 9000;
/// A switch's port holds this many frames, and drops what does not fit.
const QUEUED_FRAMES: u32 = 8;

/// The same on every machine. With BBR and delayed acknowledgements, long messages stall for tens of milliseconds.
const TCP: &str = "ip route change $(ip route show dev eth0) dev eth0 congctl cubic quickack 1";

/// Equal leaf switches below a top one. Rates are in Mbit/s, each way.
#[derive(Clone, Copy, Debug)]
pub struct Switches {
    pub count: usize,
    pub hosts_each: usize,
    pub host_rate: u32,
    pub trunk_rate: u32,
}

fn shaping(device: &str, rate: u32, queued_frames: u32) -> String {
    // The bucket holds two frames, or what a timer's delay of 200 µs lets accumulate.
    let (burst, limit) = ((2 * FRAME + 100).max(25 * rate), queued_frames * (FRAME + 14));
    format!(
        "ip link set {device} mtu {FRAME} gso_max_segs 1 up; \
         tc qdisc replace dev {device} root tbf rate {rate}mbit burst {burst} limit {limit}\n"
    )
}

impl Switches {
    pub fn cluster(self) -> Cluster {
        let cluster = Cluster::new(self.count * self.hosts_each);
        let mut script = String::new();
        for leaf in 0..self.count {
            script += &format!(
                "ip link add leaf{leaf} up type bridge; \
                 ip link add up{leaf} master leaf{leaf} type veth peer name down{leaf}; \
                 ip link set down{leaf} master switch0\n"
            );
            script += &shaping(&format!("up{leaf}"), self.trunk_rate, QUEUED_FRAMES);
            script += &shaping(&format!("down{leaf}"), self.trunk_rate, QUEUED_FRAMES);
        }
        for host in 0..self.count * self.hosts_each {
            script += &format!("ip link set port{host} master leaf{}\n", host / self.hosts_each);
            script += &shaping(&format!("port{host}"), self.host_rate, QUEUED_FRAMES);
            // A host does not drop what it has yet to send.
            let own = format!("PATH=$PATH:/usr/sbin:/sbin; {TCP}; {}", shaping("eth0", self.host_rate, 1000));
            run(&mut Scratch::default().command(&cluster.on(host, &["sh", "-ec", &own]))).success();
        }
        cluster.on_switch(&script);
        cluster
    }

    /// The same as a `topology.conf`.
    pub fn topology(self) -> String {
        let mut text = format!(
            "SwitchName=top Switches=leaf[0-{}] LinkSpeed={}Mbit/s\n",
            self.count - 1,
            self.trunk_rate
        );
        for leaf in 0..self.count {
            let (first, last) = (leaf * self.hosts_each, (leaf + 1) * self.hosts_each - 1);
            writeln!(
                text,
                "SwitchName=leaf{leaf} Nodes=node[{first}-{last}] LinkSpeed={}Mbit/s",
                self.host_rate
            )
            .unwrap();
        }
        text
    }
}
