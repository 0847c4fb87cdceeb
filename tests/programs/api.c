/* The rest of MPI's interface, one part per case. Four ranks. */
#include "ledger.h"
#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <unistd.h>

static int in[64], out[64];

static void exchange(MPI_Comm comm, int rounds) {
    int local, count;
    MPI_Comm_rank(comm, &local);
    MPI_Comm_size(comm, &count);
    for (int i = 0; i < rounds; i++)
        MPI_Sendrecv_replace(out, 1, MPI_INT, (local + 1) % count, 0, (local + count - 1) % count, 0, comm, MPI_STATUS_IGNORE);
    sent(comm, (local + 1) % count, rounds, 4);
}

static void send_modes(void) {
    static char space[1 << 12];
    MPI_Request requests[9];
    MPI_Buffer_attach(space, sizeof space);
    for (int tag = 0; tag < 6; tag++) MPI_Irecv(&in[8 * tag], 8, MPI_INT, left, tag, WORLD, &requests[tag]);
    MPI_Barrier(WORLD);
    MPI_Rsend(out, 1, MPI_INT, right, 0, WORLD);
    MPI_Bsend(out, 2, MPI_INT, right, 1, WORLD);
    MPI_Ssend(out, 3, MPI_INT, right, 2, WORLD);
    MPI_Irsend(out, 4, MPI_INT, right, 3, WORLD, &requests[6]);
    MPI_Ibsend(out, 5, MPI_INT, right, 4, WORLD, &requests[7]);
    MPI_Issend(out, 6, MPI_INT, right, 5, WORLD, &requests[8]);
    MPI_Waitall(9, requests, MPI_STATUSES_IGNORE);
    for (int count = 1; count <= 6; count++) sent(WORLD, right, 1, 4 * count);
    payload("MPI_Ssend", 12);
    payload("MPI_Ibsend", 20);
}

/* Wildcard receives, few and many at once, through every form of completion. */
static void completion_forms(void) {
    for (int form = 0; form < 12; form++) {
        int count = form < 6 ? 3 : 40, done = 0, index, flag, some, indices[40];
        MPI_Request requests[40];
        MPI_Status statuses[40];
        for (int i = 0; i < count; i++) MPI_Irecv(&in[i], 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &requests[i]);
        for (int i = 0; i < count; i++) MPI_Send(out, 1, MPI_INT, i % 2 ? left : right, i, WORLD);
        for (int i = 0; i < count; i++) sent(WORLD, i % 2 ? left : right, 1, 4);
        while (done < count) switch (form % 6) {
            case 0: MPI_Waitany(count, requests, &index, MPI_STATUS_IGNORE); done++; break;
            case 1: MPI_Waitsome(count, requests, &some, indices, MPI_STATUSES_IGNORE); done += some; break;
            case 2: MPI_Testany(count, requests, &index, &flag, statuses); done += flag; break;
            case 3: MPI_Testsome(count, requests, &some, indices, statuses); done += some; break;
            case 4: MPI_Testall(count, requests, &flag, MPI_STATUSES_IGNORE); done += flag * count; break;
            default:
                MPI_Request_get_status(requests[done], &flag, MPI_STATUS_IGNORE);
                if (flag) MPI_Test(&requests[done++], &flag, MPI_STATUS_IGNORE);
        }
        MPI_Barrier(WORLD);
    }
}

static void probes(void) {
    int flag = 0;
    long polls = 0;
    MPI_Message message;
    MPI_Request requests[3];
    MPI_Status status;
    MPI_Isend(out, 2, MPI_INT, right, 1, WORLD, &requests[0]);
    MPI_Isend(out, 3, MPI_INT, right, 2, WORLD, &requests[1]);
    for (; !flag; polls++) MPI_Improbe(MPI_ANY_SOURCE, 2, WORLD, &flag, &message, MPI_STATUS_IGNORE);
    MPI_Imrecv(in, 3, MPI_INT, &message, &requests[2]);
    for (flag = 0; !flag;) MPI_Iprobe(left, MPI_ANY_TAG, WORLD, &flag, &status);
    MPI_Recv(in + 8, 2, MPI_INT, left, status.MPI_TAG, WORLD, MPI_STATUS_IGNORE);
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
    MPI_Mprobe(MPI_PROC_NULL, 0, WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(in, 1, MPI_INT, &message, MPI_STATUS_IGNORE);
    sent(WORLD, right, 2, 10);
    calls("MPI_Improbe", polls);
}

/* A freed request's message still arrives, and a receive that is too short still takes its message. */
static void freed_and_truncated(void) {
    MPI_Request request;
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Isend(out, 4, MPI_INT, right, 0, WORLD, &request);
    MPI_Request_free(&request);
    REQUIRE(MPI_Recv(in, 1, MPI_INT, left, 0, WORLD, MPI_STATUS_IGNORE) != MPI_SUCCESS);
    sent(WORLD, right, 1, 16);
    exchange(WORLD, 1);
}

static void more_collectives(void) {
    int counts[4] = {1, 2, 3, 4}, offsets[4] = {0, 8, 16, 24}, own[4], bytes[4] = {0, 32, 64, 96};
    MPI_Datatype types[4] = {MPI_INT, MPI_DOUBLE, MPI_INT, MPI_DOUBLE}, own_types[4];
    MPI_Request requests[3];
    for (int i = 0; i < 4; i++) own[i] = rank + 1, own_types[i] = types[rank];
    MPI_Alltoallv(out, counts, offsets, MPI_INT, in, own, offsets, MPI_INT, WORLD);
    payload("MPI_Alltoallv", 40);
    MPI_Alltoallw(out, counts, bytes, types, in, own, bytes, own_types, WORLD);
    payload("MPI_Alltoallw", 4 + 16 + 12 + 32);
    MPI_Alltoall(MPI_IN_PLACE, -1, MPI_DATATYPE_NULL, in, 2, MPI_INT, WORLD);
    payload("MPI_Alltoall", 32);
    MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, counts, offsets, MPI_INT, WORLD);
    payload("MPI_Allgatherv", 4 * counts[rank]);
    MPI_Reduce_scatter(out, in, counts, MPI_INT, MPI_SUM, WORLD);
    payload("MPI_Reduce_scatter", 40);
    MPI_Reduce_scatter_block(out, in, 2, MPI_INT, MPI_SUM, WORLD);
    payload("MPI_Reduce_scatter_block", 32);
    MPI_Scan(out, in, 3, MPI_INT, MPI_SUM, WORLD);
    payload("MPI_Scan", 12);
    MPI_Exscan(out, in, 2, MPI_INT, MPI_SUM, WORLD);
    payload("MPI_Exscan", 8);
    MPI_Ibcast(in, 5, MPI_INT, 1, WORLD, &requests[0]);
    payload("MPI_Ibcast", rank == 1 ? 20 : 0);
    MPI_Igather(out, 2, MPI_INT, in + 8, 2, MPI_INT, 3, WORLD, &requests[1]);
    payload("MPI_Igather", 8);
    MPI_Ibarrier(WORLD, &requests[2]);
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
}

/* The root's group gives a broadcast's data and none of a gather's. */
static void intercommunicator_collectives(void) {
    MPI_Comm side, bridge, copy, merged;
    int is_alone = rank == 3, root = is_alone ? 0 : rank == 0 ? MPI_ROOT : MPI_PROC_NULL;
    MPI_Comm_split(WORLD, is_alone, rank, &side);
    MPI_Intercomm_create(side, 0, WORLD, is_alone ? 0 : 3, 5, &bridge);
    MPI_Comm_dup(bridge, &copy);
    MPI_Bcast(in, 3, MPI_INT, root, copy);
    payload("MPI_Bcast", rank == 0 ? 12 : 0);
    MPI_Gather(out, 2, MPI_INT, in, 2, MPI_INT, root, bridge);
    payload("MPI_Gather", is_alone ? 8 : 0);
    MPI_Alltoall(out, 1, MPI_INT, in, 1, MPI_INT, bridge);
    payload("MPI_Alltoall", is_alone ? 12 : 4);
    MPI_Intercomm_merge(bridge, !is_alone, &merged);
    exchange(merged, 2);
}

/* Communicators with equal members must stay apart: each carries a message of another size. */
static void constructors(void) {
    MPI_Comm comms[7], some;
    MPI_Group world, odd;
    MPI_Request requests[7];
    int odd_ranks[2] = {3, 1};
    MPI_Comm_group(WORLD, &world);
    MPI_Comm_dup(WORLD, &comms[0]);
    MPI_Comm_idup(WORLD, &comms[1], requests);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
    MPI_Comm_dup_with_info(comms[1], MPI_INFO_NULL, &comms[2]);
    MPI_Comm_create(WORLD, world, &comms[3]);
    MPI_Comm_create_group(WORLD, world, 0, &comms[4]);
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &comms[5]);
    PMPI_Comm_dup(WORLD, &comms[6]);
    for (int i = 0; i < 7; i++) MPI_Isend(out, i + 1, MPI_INT, right, 0, comms[i], &requests[i]);
    for (int i = 6; i >= 0; i--) MPI_Recv(in, i + 1, MPI_INT, left, 0, comms[i], MPI_STATUS_IGNORE);
    MPI_Waitall(7, requests, MPI_STATUSES_IGNORE);
    sent(WORLD, right, 7, 16);
    MPI_Group_incl(world, 2, odd_ranks, &odd);
    MPI_Comm_create(WORLD, odd, &some);
    if (rank % 2) exchange(some, 3);
    if (rank % 2) MPI_Comm_create_group(WORLD, odd, 1, &some);
    if (rank % 2) exchange(some, 1);
    exchange(MPI_COMM_SELF, 1);
}

static void topologies(void) {
    MPI_Comm grid, row, ring, graph;
    MPI_Request request;
    int dims[2] = {2, 2}, periods[2] = {0, 0}, keep[2] = {0, 1}, three = 3, zero = 0, weight = 1;
    int ends[4] = {2, 4, 6, 8}, edges[8] = {1, 3, 0, 2, 1, 3, 0, 2};
    MPI_Cart_create(WORLD, 2, dims, periods, 1, &grid);
    MPI_Neighbor_alltoall(out, 2, MPI_INT, in, 2, MPI_INT, grid);
    payload("MPI_Neighbor_alltoall", 32);
    MPI_Cart_sub(grid, keep, &row);
    exchange(row, 2);
    MPI_Dist_graph_create_adjacent(WORLD, 1, &left, &weight, 1, &right, &weight, MPI_INFO_NULL, 0, &ring);
    MPI_Ineighbor_alltoallv(out, &three, &zero, MPI_INT, in, &three, &zero, MPI_INT, ring, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    payload("MPI_Ineighbor_alltoallv", 12);
    MPI_Graph_create(WORLD, 4, ends, edges, 0, &graph);
    MPI_Neighbor_allgather(out, 5, MPI_INT, in, 5, MPI_INT, graph);
    payload("MPI_Neighbor_allgather", 20);
}

static void one_sided(void) {
    MPI_Win window;
    MPI_Group world, to, from;
    int *memory;
    MPI_Win_allocate(256, 4, MPI_INFO_NULL, WORLD, &memory, &window);
    MPI_Win_fence(0, window);
    MPI_Put(out, 3, MPI_INT, right, 0, 3, MPI_INT, window);
    MPI_Get(in, 2, MPI_INT, left, 8, 2, MPI_INT, window);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    MPI_Comm_group(WORLD, &world);
    MPI_Group_incl(world, 1, &right, &to);
    MPI_Group_incl(world, 1, &left, &from);
    MPI_Win_post(from, 0, window);
    MPI_Win_start(to, 0, window);
    MPI_Accumulate(out, 4, MPI_INT, right, 0, 4, MPI_INT, MPI_SUM, window);
    MPI_Win_complete(window);
    MPI_Win_wait(window);
    MPI_Barrier(WORLD);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
    MPI_Fetch_and_op(out, in, MPI_INT, 0, 0, MPI_SUM, window);
    MPI_Get_accumulate(NULL, 0, MPI_INT, in + 4, 2, MPI_INT, 0, 4, 2, MPI_INT, MPI_NO_OP, window);
    MPI_Win_unlock(0, window);
    MPI_Win_free(&window);
    payload("MPI_Put", 12);
    payload("MPI_Get", 0);
    payload("MPI_Accumulate", 16);
    payload("MPI_Fetch_and_op", 4);
    payload("MPI_Get_accumulate", 0);
    calls("MPI_Win_fence", 2);
}

/* A message sent before the pause is received in it, and one sent in it is received after. */
static void paused(void) {
    MPI_Request requests[2];
    MPI_Isend(out, 1, MPI_INT, right, 1, WORLD, &requests[0]);
    MPI_Pcontrol(0);
    MPI_Recv(in, 1, MPI_INT, left, 1, WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < 100000; i++) MPI_Allreduce(out, in, 1, MPI_INT, MPI_SUM, MPI_COMM_SELF);
    MPI_Barrier(WORLD);
    MPI_Isend(out, 1, MPI_INT, right, 2, WORLD, &requests[1]);
    MPI_Pcontrol(1);
    MPI_Recv(in, 1, MPI_INT, left, 2, WORLD, MPI_STATUS_IGNORE);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Barrier(WORLD);
    sent(WORLD, right, 1, 4);
    calls("MPI_Allreduce", 0);
    calls("MPI_Barrier", 1);
    calls("MPI_Recv", 1);
}

static jmp_buf recovery;
static void jump_out(MPI_Comm *comm, int *code, ...) { longjmp(recovery, 1); }

static void error_handler_jumps(void) {
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(jump_out, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    if (!setjmp(recovery)) MPI_Send(out, 1, MPI_INT, size + 1, 0, WORLD);
    MPI_Barrier(WORLD);
    exchange(WORLD, 3);
    calls("MPI_Send", 1);
    payload("MPI_Send", 0);
}

static void errno_is_kept(void) {
    for (int i = 0, local; i < 100000; i++) {
        errno = EDOM;
        MPI_Comm_rank(WORLD, &local);
        REQUIRE(errno == EDOM);
    }
    calls("MPI_Comm_rank", 100001);
}

static void *one_call(void *unused) {
    int local;
    MPI_Comm_size(WORLD, &local);
    return NULL;
}

/* More threads than a trace may hold at once, one after the other. */
static void short_lived_threads(void) {
    for (int i = 0; i < 5000 && rank == 0; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, one_call, NULL);
        pthread_join(thread, NULL);
    }
    calls("MPI_Comm_size", rank == 0 ? 5001 : 1);
}

#if MPI_VERSION >= 4
static void large_counts(void) {
    MPI_Count counts[4] = {1, 2, 3, 4};
    MPI_Aint offsets[4] = {0, 8, 16, 24};
    MPI_Request requests[2];
    MPI_Irecv_c(in, 5, MPI_INT, left, 0, WORLD, &requests[0]);
    MPI_Isend_c(out, 5, MPI_INT, right, 0, WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Scatterv_c(out, counts, offsets, MPI_INT, in, counts[rank], MPI_INT, 2, WORLD);
    sent(WORLD, right, 1, 20);
    calls("MPI_Isend", 1);
    payload("MPI_Scatterv", rank == 2 ? 40 : 0);
}
#endif

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
static void nonblocking_exchange(void) {
    MPI_Request request;
    MPI_Isendrecv(out, 3, MPI_INT, right, 4, in, 3, MPI_INT, left, 4, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    sent(WORLD, right, 1, 12);
}

/* Persistent collectives may be started in any order, although Intel MPI then hangs. */
static void persistent_collectives(void) {
#ifdef I_MPI_VERSION
    int first = 0;
#else
    int first = rank % 2;
#endif
    MPI_Request requests[2];
    MPI_Allreduce_init(out, in, 2, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, &requests[0]);
    MPI_Bcast_init(in + 8, 3, MPI_INT, 1, WORLD, MPI_INFO_NULL, &requests[1]);
    for (int i = 0; i < 3; i++) {
        MPI_Start(&requests[first]);
        MPI_Start(&requests[1 - first]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    for (int i = 0; i < 2; i++) MPI_Request_free(&requests[i]);
    payload("MPI_Start", 3 * (8 + (rank == 1 ? 12 : 0)));
}

static void partitioned(void) {
    MPI_Request requests[2];
    MPI_Psend_init(out, 4, 2, MPI_INT, right, 3, WORLD, MPI_INFO_NULL, &requests[0]);
    MPI_Precv_init(in, 4, 2, MPI_INT, left, 3, WORLD, MPI_INFO_NULL, &requests[1]);
    for (int i = 0; i < 2; i++) {
        MPI_Startall(2, requests);
        MPI_Pready(3, requests[0]);
        MPI_Pready_range(0, 2, requests[0]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    for (int i = 0; i < 2; i++) MPI_Request_free(&requests[i]);
    sent(WORLD, right, 2, 32);
}
#endif

int main(int argc, char **argv) {
    static const Case cases[] = {
        CASE(send_modes), CASE(completion_forms), CASE(probes), CASE(freed_and_truncated), CASE(more_collectives),
        CASE(intercommunicator_collectives), CASE(constructors), CASE(topologies), CASE(one_sided), CASE(paused),
        CASE(error_handler_jumps), CASE(errno_is_kept), CASE(short_lived_threads),
#if MPI_VERSION >= 4
        CASE(large_counts),
#endif
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
        CASE(nonblocking_exchange), CASE(persistent_collectives), CASE(partitioned),
#endif
    };
    run_case(argc, argv, cases, sizeof cases / sizeof *cases);
    return MPI_Finalize();
}
