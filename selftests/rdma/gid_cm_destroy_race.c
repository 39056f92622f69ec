// SPDX-License-Identifier: GPL-2.0
/*
 * Destroy a cm_id while its device is being deleted. The deletion waits for the
 * id to let go of the device, so by then the id must have let go of its GID.
 *
 * Three real-time threads share one CPU, so that priorities decide who runs:
 *
 *   remover    high    deletes the device
 *   main       middle  the test itself; stalls the destroyer by not sleeping
 *   destroyer  low     destroys the id
 *
 * The main thread stalls the destroyer early in rdma_destroy_id(), until the
 * remover waits for it. The destroyer then runs up to the point where it wakes
 * the remover, which preempts it. There it stays until the device is gone.
 */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/syscall.h>

#include "kselftest_harness.h"
#include "lib/cm.h"
#include "lib/deadline.h"
#include "lib/env.h"
#include "lib/file.h"
#include "lib/health.h"
#include "lib/nldev.h"
#include "lib/testbed.h"

/* The faster the machine, the narrower the window and the more tries fit in. */
#define TRY_MS		240000
/* The destroyer may be stalled under RCU. Give up well before RCU complains. */
#define OVERTAKE_MS	15000
#define STUCK_MS	2000
#define FIRST_NAP_NS	1000

enum { PRIO_DESTROYER = 1, PRIO_MAIN, PRIO_REMOVER };

struct task {
	pthread_t thread;
	atomic_int tid;
	atomic_bool done;
	int result;
};

FIXTURE(cm_id) {
	struct health health;
	struct testbed tb;
	struct task destroyer, remover;
	cpu_set_t cpus;
	int fd, id;
	/* The remover has been seen waiting for the destroyer. */
	bool waited;
};

static void *destroy_id(void *arg)
{
	FIXTURE_DATA(cm_id) * self = arg;

	self->destroyer.result = cm_destroy_id(self->fd, self->id);
	self->destroyer.done = true;
	return NULL;
}

static void *remove_dev(void *arg)
{
	FIXTURE_DATA(cm_id) * self = arg;

	self->remover.tid = syscall(__NR_gettid);
	self->remover.result = testbed_del_dev(&self->tb);
	self->remover.done = true;
	return NULL;
}

/* The thread inherits the CPU of its creator. */
static int task_start(struct task *task, void *(*fn)(void *), void *arg, int prio)
{
	struct sched_param param = { .sched_priority = prio };
	pthread_attr_t attr;
	int ret;

	task->done = false;
	pthread_attr_init(&attr);
	pthread_attr_setinheritsched(&attr, PTHREAD_EXPLICIT_SCHED);
	pthread_attr_setschedpolicy(&attr, SCHED_FIFO);
	pthread_attr_setschedparam(&attr, &param);
	ret = pthread_create(&task->thread, &attr, fn, arg);
	pthread_attr_destroy(&attr);
	return ret;
}

static int task_join(struct task *task)
{
	pthread_join(task->thread, NULL);
	return task->result;
}

static bool sleeps_in_cma(const struct task *task)
{
	char path[64], func[64];

	snprintf(path, sizeof(path), "/proc/self/task/%d/wchan", task->tid);
	return file_read(path, func, sizeof(func)) > 0 &&
	       !strncmp(func, "cma_", strlen("cma_"));
}

/* Changes whenever the task runs. */
static long cpu_nanoseconds(const struct task *task)
{
	struct timespec ts = {};
	clockid_t clock;

	if (!pthread_getcpuclockid(task->thread, &clock))
		clock_gettime(clock, &ts);
	return ts.tv_nsec;
}

/* Let the destroyer run a little, and next time longer if that was too short. */
static void nap(long *ns)
{
	struct timespec ts = { .tv_nsec = *ns };

	nanosleep(&ts, NULL);
	if (*ns < 1000000)
		*ns += *ns / 16;
}

static int take_cpu(const cpu_set_t *allowed)
{
	struct sched_param param = { .sched_priority = PRIO_MAIN };
	int cpu = CPU_SETSIZE - 1;
	cpu_set_t one;

	while (!CPU_ISSET(cpu, allowed))
		cpu--;
	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	return sched_setaffinity(0, sizeof(one), &one) ?:
	       sched_setscheduler(0, SCHED_FIFO, &param);
}

static int leave_cpu(const cpu_set_t *allowed)
{
	struct sched_param param = {};

	return sched_setscheduler(0, SCHED_OTHER, &param) ?:
	       sched_setaffinity(0, sizeof(*allowed), allowed);
}

/*
 * Stall the destroyer where user space has lost the id but the device still has
 * it. Overshooting costs nothing but another id.
 */
static bool stall_destroyer(struct __test_metadata *_metadata,
			    FIXTURE_DATA(cm_id) * self, long long end)
{
	long ns;

	while (now_ms() < end) {
		self->id = cm_create_id(self->fd, RDMA_PS_TCP);
		ASSERT_LE(0, self->id);
		ASSERT_EQ(0, cm_bind(self->fd, self->id, self->tb.ip4, 0));
		ASSERT_EQ(0, task_start(&self->destroyer, destroy_id, self, PRIO_DESTROYER));

		for (ns = FIRST_NAP_NS; cm_query_device(self->fd, self->id) >= 0;)
			nap(&ns);
		if (nldev_count(self->tb.dev_index, "cm_id") == 1)
			return true;
		ASSERT_EQ(0, task_join(&self->destroyer));
	}
	return false;
}

/* True if the device went from waiting for the destroyer to gone without it. */
static bool overtake_destroyer(struct __test_metadata *_metadata,
			       FIXTURE_DATA(cm_id) * self)
{
	struct task *remover = &self->remover;
	long long end = now_ms() + OVERTAKE_MS, moved = now_ms();
	long ns = FIRST_NAP_NS, cpu, last_cpu = 0;

	self->waited = false;
	ASSERT_EQ(0, task_start(remover, remove_dev, self, PRIO_REMOVER));
	while (!remover->done && now_ms() < end && now_ms() < moved + STUCK_MS) {
		cpu = cpu_nanoseconds(remover);
		if (sleeps_in_cma(remover)) {
			self->waited = true;
			moved = now_ms();
			nap(&ns);
		} else if (cpu != last_cpu) {
			moved = now_ms();
		}
		last_cpu = cpu;
	}
	return self->waited && remover->done && !self->destroyer.done;
}

FIXTURE_SETUP(cm_id)
{
	ASSERT_EQ(0, sched_getaffinity(0, sizeof(self->cpus), &self->cpus));
	ASSERT_EQ(0, health_start(&self->health));
	ASSERT_EQ(0, testbed_create(&self->tb));
	self->fd = cm_open();
	ASSERT_LE(0, self->fd);
}

FIXTURE_TEARDOWN(cm_id)
{
	leave_cpu(&self->cpus);
	close(self->fd);
	testbed_destroy(&self->tb);
}

TEST_F_TIMEOUT(cm_id, destroy_during_device_removal, 300)
{
	long long end = now_ms() + TRY_MS;
	bool overtaken = false, waited = false;
	int round;

	for (round = 1; !overtaken && now_ms() < end; round++) {
		ASSERT_EQ(0, testbed_add_dev(&self->tb, "rxe"));
		if (take_cpu(&self->cpus))
			SKIP(return, "needs SCHED_FIFO: %s", strerror(errno));
		if (!stall_destroyer(_metadata, self, end))
			SKIP(return, "cannot preempt rdma_destroy_id(); needs CONFIG_PREEMPT");
		overtaken = overtake_destroyer(_metadata, self);
		waited |= self->waited;
		TH_LOG("round %d: the removal %s", round,
		       overtaken ? "overtook the destroyer" : "came too late");

		/* Say so first: the late put may well bring the kernel down. */
		ASSERT_TRUE(health_ok(&self->health));

		ASSERT_EQ(0, leave_cpu(&self->cpus));
		ASSERT_EQ(0, task_join(&self->destroyer));
		ASSERT_EQ(0, task_join(&self->remover));
		ASSERT_TRUE(health_ok(&self->health));
	}
	ASSERT_TRUE(waited)
		TH_LOG("the remover never slept in a function called cma_*");
	if (!overtaken)
		SKIP(return, "the removal never overtook the destroyer");
}

int main(int argc, char **argv)
{
	env_setup();
	env_require_module("rdma_rxe");
	return test_harness_run(argc, argv);
}
