//! What a function means: which fields and handles its records carry, and what they say.

use serde::{Deserialize, Serialize};

use crate::functions::Function;

/// Beyond this, the sizes of an `MPI_Alltoallv`'s blocks would make up most of a trace.
pub const MOST_BLOCKS_LISTED: u32 = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Role {
    /// `MPI_Init`, `MPI_Init_thread` and `MPI_Session_init`.
    Init,
    /// `MPI_Finalize` and `MPI_Session_finalize`.
    Finalize,
    /// Sends, receives, probes and the starts of persistent requests.
    PointToPoint,
    /// The Wait and Test forms.
    Completion,
    Collective,
    OneSided,
    /// `MPI_File_*`.
    Io,
    /// Everything else in MPI: communicators, datatypes, queries.
    Management,
    /// Not the program's: the tracer writing its buffer out.
    Tracer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SendMode {
    Standard,
    Synchronous,
    Buffered,
    Ready,
}

/// Collectives by who depends on whom.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Collective {
    Barrier,
    /// Allreduce, allgather, alltoall, reduce-scatter, and the constructors of communicators.
    AllToAll,
    /// Broadcast and scatter.
    FromRoot,
    /// Reduce and gather.
    ToRoot,
    Scan,
    Neighbors,
    /// Creating, fencing or freeing a window.
    Window,
}

/// When an operation starts and ends. All but `Blocking` record the new request as their last handle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Style {
    Blocking,
    Nonblocking,
    Persistent,
    /// Persistent, and sent once `Field::Count` partitions are ready.
    Partitioned,
}

/// The comments name the [`Field`](crate::items::Field)s and handles that a call records.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Shape {
    /// Timed and counted only.
    Plain,
    /// Count: the level of `MPI_Pcontrol`.
    Control,
    /// Comm, Peer, Tag, Bytes.
    Send(SendMode, Style),
    /// Comm, Source, SourceTag; a status if either is a wildcard.
    Receive(Style),
    /// Those of a send and of a receive.
    SendReceive(Style),
    /// Those of a receive.
    Probe,
    /// Those of a receive; the message's handle.
    MatchedProbe,
    /// The message's handle.
    MatchedReceive(Style),
    /// The requests that start.
    Start,
    /// Count: how many partitions became ready; their request.
    Ready,
    /// The requests that completed, with a status for those that may need one.
    Complete,
    /// The request that is freed.
    FreeRequest,
    /// Comm, Peer (the root), Bytes. A rank that deals out blocks of differing sizes lists those sizes
    /// as handles, unless all ranks do so and there are more than [`MOST_BLOCKS_LISTED`].
    Collective(Collective, Style),
    /// Comm (the window); the group's world ranks as handles.
    Post,
    /// The same.
    StartAccess,
    /// Comm.
    CompleteAccess,
    /// Comm.
    AwaitAccesses,
    /// Comm, Peer (`ANY` for all), Count (1 if exclusive).
    Lock,
    /// Comm, Peer.
    Unlock,
    /// Comm, Peer, Bytes, Count (1 if the bytes leave this rank).
    Access,
    /// Bytes.
    File { write: bool },
}

impl Function {
    /// The name without `MPI_` and without what marks the [`Style`], in lower case: `bcast` for
    /// `MPI_Ibcast` and `MPI_Bcast_init`.
    pub fn family(&self) -> (String, Style) {
        let name = self.name["MPI_".len()..].to_lowercase();
        if self.position(&["request"]).is_none() {
            return (name, Style::Blocking);
        }
        match (name.strip_suffix("_init"), name.strip_prefix('i')) {
            (Some(family @ ("psend" | "precv")), _) => (family[1..].to_owned(), Style::Partitioned),
            (Some(family), _) => (family.to_owned(), Style::Persistent),
            (None, Some(family)) => (family.to_owned(), Style::Nonblocking),
            (None, None) => (name.replace("comm_idup", "comm_dup"), Style::Nonblocking),
        }
    }

    pub fn meaning(&self) -> (Role, Shape) {
        use self::Collective as C;
        use Role::*;
        let (family, style) = self.family();
        let send = |mode| (PointToPoint, Shape::Send(mode, style));
        let collective = |role, kind| (role, Shape::Collective(kind, style));
        match family.as_str() {
            "init" | "init_thread" | "session_init" => (Init, Shape::Plain),
            "finalize" | "session_finalize" => (Finalize, Shape::Plain),
            "pcontrol" => (Management, Shape::Control),

            "send" => send(SendMode::Standard),
            "ssend" => send(SendMode::Synchronous),
            "bsend" => send(SendMode::Buffered),
            "rsend" => send(SendMode::Ready),
            "recv" => (PointToPoint, Shape::Receive(style)),
            "sendrecv" | "sendrecv_replace" => (PointToPoint, Shape::SendReceive(style)),
            "probe" | "iprobe" => (PointToPoint, Shape::Probe),
            "mprobe" | "improbe" => (PointToPoint, Shape::MatchedProbe),
            "mrecv" => (PointToPoint, Shape::MatchedReceive(style)),
            "start" | "startall" => (PointToPoint, Shape::Start),
            "pready" | "pready_list" | "pready_range" => (PointToPoint, Shape::Ready),
            "cancel" => (PointToPoint, Shape::Plain),
            "request_free" => (PointToPoint, Shape::FreeRequest),
            "parrived" => (Completion, Shape::Plain),
            "test_cancelled" => (Management, Shape::Plain),
            name if ["wait", "test", "request_get_status"].iter().any(|form| name.starts_with(form)) => {
                (Completion, Shape::Complete)
            }

            "barrier" => collective(Collective, C::Barrier),
            "bcast" | "scatter" | "scatterv" => collective(Collective, C::FromRoot),
            "reduce" | "gather" | "gatherv" => collective(Collective, C::ToRoot),
            "scan" | "exscan" => collective(Collective, C::Scan),
            "allreduce"
            | "allgather"
            | "allgatherv"
            | "alltoall"
            | "alltoallv"
            | "alltoallw"
            | "reduce_scatter"
            | "reduce_scatter_block" => collective(Collective, C::AllToAll),
            name if name.starts_with("neighbor_") => collective(Collective, C::Neighbors),
            _ if self.new_communicator().is_some() => collective(Management, C::AllToAll),

            "win_create"
            | "win_create_dynamic"
            | "win_allocate"
            | "win_allocate_shared"
            | "win_fence"
            | "win_free" => collective(OneSided, C::Window),
            "win_post" => (OneSided, Shape::Post),
            "win_start" => (OneSided, Shape::StartAccess),
            "win_complete" => (OneSided, Shape::CompleteAccess),
            "win_wait" | "win_test" => (OneSided, Shape::AwaitAccesses),
            "win_lock" | "win_lock_all" => (OneSided, Shape::Lock),
            "win_unlock" | "win_unlock_all" => (OneSided, Shape::Unlock),
            name if name.starts_with("win_flush") || name == "win_sync" => (OneSided, Shape::Plain),
            _ if self.position(&["target_rank"]).is_some() => (OneSided, Shape::Access),

            name if name.starts_with("file_") && self.position(&["count"]).is_some() => {
                (Io, Shape::File { write: name.contains("write") })
            }
            name if name.starts_with("file_") => (Io, Shape::Plain),
            _ => (Management, Shape::Plain),
        }
    }

    /// For a constructor of communicators, the position of its result.
    pub fn new_communicator(&self) -> Option<usize> {
        let joins_worlds =
            ["MPI_Comm_spawn", "MPI_Comm_spawn_multiple", "MPI_Comm_join"].contains(&self.name);
        let results =
            ["newcomm", "newintercomm", "newintracomm", "comm_cart", "comm_graph", "comm_dist_graph"];
        self.position(if joins_worlds { &["intercomm"] } else { &results })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::functions;

    fn shape(name: &str) -> Shape {
        functions::all().find(|function| function.name == name).unwrap().meaning().1
    }

    #[test]
    fn names_say_the_style() {
        assert_eq!(shape("MPI_Issend"), Shape::Send(SendMode::Synchronous, Style::Nonblocking));
        assert_eq!(shape("MPI_Psend_init"), Shape::Send(SendMode::Standard, Style::Partitioned));
        assert_eq!(shape("MPI_Scan_init"), Shape::Collective(Collective::Scan, Style::Persistent));
        assert_eq!(shape("MPI_Comm_idup"), Shape::Collective(Collective::AllToAll, Style::Nonblocking));
        assert_eq!(shape("MPI_Intercomm_merge"), Shape::Collective(Collective::AllToAll, Style::Blocking));
        assert_eq!(shape("MPI_Imrecv"), Shape::MatchedReceive(Style::Nonblocking));
        assert_eq!(shape("MPI_File_iwrite_at_all"), Shape::File { write: true });
    }

    /// The standard has 17 collectives and 5 for neighborhoods, each in three styles.
    #[test]
    fn every_collective_is_known() {
        assert_eq!(
            functions::all().filter(|function| function.meaning().0 == Role::Collective).count(),
            22 * 3
        );
    }

    #[test]
    fn every_function_with_a_peer_has_a_meaning() {
        for function in functions::all().filter(|f| f.position(&["dest", "source", "target_rank"]).is_some())
        {
            let is_accessor = function.name.starts_with("MPI_Status_");
            assert!(is_accessor || function.meaning().1 != Shape::Plain, "{}", function.name);
        }
    }
}
