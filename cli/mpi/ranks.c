/* MPI's own errors keep their default, which is to end the job. */
#include "ranks.h"

#include "../monitor.h"
#include "../output.h"

#include <mpi.h>

#include <sched.h>
#include <time.h>
#include <unistd.h>

enum { TAG_OFFER, TAG_READY, TAG_BYTES, TAG_OUTCOME };

/* MPI counts in an int. */
#define PIECE_BYTES ((size_t)1 << 22)

typedef struct {
    lr_status status;
    lr_error error;
} outcome;

static struct {
    lr_team team;
    unsigned cpus;
    failure_reporter *report;
    lr_resources monitored; /* as they were before ranks_equip() */
    unsigned finished;      /* on rank 0: the others that have sent their outcome */
    outcome failure;        /* and the first of those that is one */
} job;

static bool another_has_failed(void)
{
    while (job.team.member == 0 && job.failure.status == LR_OK) {
        int arrived;
        MPI_Iprobe(MPI_ANY_SOURCE, TAG_OUTCOME, MPI_COMM_WORLD, &arrived, MPI_STATUS_IGNORE);
        if (!arrived) {
            break;
        }
        MPI_Recv(&job.failure, sizeof job.failure, MPI_BYTE, MPI_ANY_SOURCE, TAG_OUTCOME,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        job.finished++;
    }
    return job.failure.status != LR_OK;
}

static bool is_interrupted(void *user)
{
    return job.monitored.interrupted(user) || another_has_failed();
}

/* One turn of a wait. MPI's own waits spin, and would miss a signal or a failure. No file is being
 * written during a wait, so the job can end here. */
static void idle(unsigned turn)
{
    enum { TURNS_AWAKE = 200, NANOSECONDS = 100000 };
    monitor_finish();
    if (another_has_failed()) {
        ranks_leave(true, job.report(job.failure.status, &job.failure.error));
    }
    if (turn < TURNS_AWAKE) {
        sched_yield();
    } else {
        nanosleep(&(struct timespec){.tv_nsec = NANOSECONDS}, NULL);
    }
}

static void await(MPI_Request request)
{
    int done = 0;
    for (unsigned turn = 0;; turn++) {
        MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
        if (done) {
            return;
        }
        idle(turn);
    }
}

static int piece_length(size_t left)
{
    return (int)(left < PIECE_BYTES ? left : PIECE_BYTES);
}

/* After this both ranks are here, so that the transfer cannot keep either waiting. */
static lr_status shake_hands(unsigned other, size_t size, int own_tag, int their_tag,
                             lr_error *error)
{
    size_t their_size;
    MPI_Request requests[2];
    MPI_Isend(&size, sizeof size, MPI_BYTE, (int)other, own_tag, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(&their_size, sizeof size, MPI_BYTE, (int)other, their_tag, MPI_COMM_WORLD,
              &requests[1]);
    await(requests[0]);
    await(requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    return their_size == size
               ? LR_OK
               : FAIL(error, LR_BAD_INPUT,
                      "ranks %u and %u are out of step: do they see the same files and program?",
                      other, job.team.member);
}

static lr_status send_bytes(void *user, unsigned to, const void *bytes, size_t size,
                            lr_error *error)
{
    (void)user;
    TRY(shake_hands(to, size, TAG_OFFER, TAG_READY, error));
    for (size_t at = 0; at < size; at += PIECE_BYTES) {
        MPI_Send((const char *)bytes + at, piece_length(size - at), MPI_BYTE, (int)to, TAG_BYTES,
                 MPI_COMM_WORLD);
    }
    return LR_OK;
}

static lr_status receive_bytes(void *user, unsigned from, void *bytes, size_t size, lr_error *error)
{
    (void)user;
    TRY(shake_hands(from, size, TAG_READY, TAG_OFFER, error));
    for (size_t at = 0; at < size; at += PIECE_BYTES) {
        MPI_Recv((char *)bytes + at, piece_length(size - at), MPI_BYTE, (int)from, TAG_BYTES,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    return LR_OK;
}

/* Each CPU that this rank may use counts in part, if others on its node may use it too. */
static unsigned share_of_cpus(void)
{
    cpu_set_t own;
    CPU_ZERO(&own);
    sched_getaffinity(0, sizeof own, &own);
    int users[CPU_SETSIZE];
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        users[cpu] = CPU_ISSET(cpu, &own) != 0;
    }
    MPI_Comm node;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Allreduce(MPI_IN_PLACE, users, CPU_SETSIZE, MPI_INT, MPI_SUM, node);
    MPI_Comm_free(&node);
    double share = 1e-6; /* for the rounding of the sum */
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        share += CPU_ISSET(cpu, &own) ? 1.0 / users[cpu] : 0;
    }
    return share < 1 ? 1 : (unsigned)share;
}

const lr_team *ranks_join(failure_reporter *report)
{
    int provided, rank, size;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    job.team = (lr_team){(unsigned)rank, (unsigned)size, send_bytes, receive_bytes, NULL};
    job.cpus = share_of_cpus();
    job.report = report;
    if (provided < MPI_THREAD_FUNNELED) {
        lr_error error;
        lr_status status = FAIL(&error, LR_IO_ERROR, "this MPI library allows a rank no threads");
        MPI_Abort(MPI_COMM_WORLD, report(status, &error));
    }
    return &job.team;
}

bool ranks_agree(uint64_t value)
{
    uint64_t first = value;
    MPI_Bcast(&first, 1, MPI_UINT64_T, 0, MPI_COMM_WORLD);
    return first == value;
}

void ranks_equip(lr_resources *resources)
{
    job.monitored = *resources;
    resources->team = &job.team;
    resources->threads = resources->threads ? resources->threads : job.cpus;
    resources->interrupted = is_interrupted;
    resources->progress = job.team.member ? NULL : resources->progress;
}

static void meet(void)
{
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    await(request);
    MPI_Test(&request, &(int){0}, MPI_STATUS_IGNORE); /* releases it */
}

lr_status ranks_finish(lr_status status, lr_error *error)
{
    monitor_finish();
    if (job.team.member) {
        outcome own = {status, *error};
        MPI_Send(&own, sizeof own, MPI_BYTE, 0, TAG_OUTCOME, MPI_COMM_WORLD);
        meet(); /* after a failure rank 0 never comes, and ends this rank */
        return LR_OK;
    }
    if (job.failure.status != LR_OK) {
        *error = job.failure.error;
        return job.failure.status;
    }
    for (unsigned turn = 0; status == LR_OK && job.finished + 1 < job.team.size; turn++) {
        idle(turn);
    }
    if (status == LR_OK) {
        meet();
    }
    return status;
}

void ranks_leave(bool failed, int exit_status)
{
    if (failed && job.team.size > 1) {
        MPI_Abort(MPI_COMM_WORLD, exit_status);
    }
    MPI_Finalize();
}
