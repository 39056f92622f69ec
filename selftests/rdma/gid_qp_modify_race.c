// SPDX-License-Identifier: GPL-2.0
/*
 * Two threads modify one QP at the same time. A new path puts the QP's source
 * GID and holds another; if two calls overlap, the old entry is put twice and
 * one of the new ones never. A new max_dest_rd_atomic makes rxe replace the
 * responder's resources; two calls that overlap free the same array.
 */
#include <pthread.h>
#include <stdatomic.h>

#include "kselftest_harness.h"
#include "lib/deadline.h"
#include "lib/env.h"
#include "lib/health.h"
#include "lib/testbed.h"
#include "lib/verbs.h"

/* The kernel gives up on a neighbour after a second. */
#define NEIGHBOUR_MS	1000
#define WAITERS		20

/* A multicast destination needs no neighbour. Nothing is sent to it. */
#define GROUP4		"239.0.0.1"
#define GROUP6		"ff02::1"

struct modifier {
	const struct verbs *verbs;
	int qp;
	int gid;
	const char *dst;
	pthread_t thread;
	long calls;
	int error;
};

static atomic_bool stop;

static void *modify_path(void *arg)
{
	struct modifier *m = arg;

	for (; !stop && !m->error; m->calls++)
		m->error = verbs_rc_set_path(m->verbs, m->qp, m->gid, m->dst);
	stop = true;
	return NULL;
}

static void *modify_rd_atomic(void *arg)
{
	const struct ib_uverbs_modify_qp attr = {
		.attr_mask = QP_ATTR_MAX_DEST_RD_ATOMIC,
		.max_dest_rd_atomic = 128,
	};
	struct modifier *m = arg;

	for (; !stop && !m->error; m->calls++)
		m->error = verbs_modify_qp(m->verbs, m->qp, &attr);
	stop = true;
	return NULL;
}

FIXTURE(qp) {
	struct health health;
	struct testbed tb;
	struct verbs verbs;
};

FIXTURE_SETUP(qp)
{
	ASSERT_EQ(0, health_start(&self->health));
	ASSERT_EQ(0, testbed_create(&self->tb));
	ASSERT_EQ(0, testbed_add_dev(&self->tb, "rxe"));
	ASSERT_EQ(0, verbs_open(&self->verbs, self->tb.dev));
}

FIXTURE_TEARDOWN(qp)
{
	verbs_close(&self->verbs);
	testbed_destroy(&self->tb);
}

static void race(struct __test_metadata *_metadata, FIXTURE_DATA(qp) * self,
		 void *(*modify)(void *), int ms)
{
	struct verbs *v = &self->verbs;
	int qp = verbs_create_qp(v, IB_UVERBS_QPT_RC, NULL);
	struct modifier a = { v, qp, self->tb.gid4, GROUP4 };
	struct modifier b = { v, qp, self->tb.gid6, GROUP6 };
	long long start;

	/* SQD is the one state in which the path can be set again and again. */
	ASSERT_LE(0, qp);
	ASSERT_EQ(0, verbs_rc_set_state(v, qp, QP_INIT));
	ASSERT_EQ(0, verbs_rc_set_rtr(v, qp, a.gid, a.dst, 0));
	ASSERT_EQ(0, verbs_rc_set_state(v, qp, QP_RTS));
	ASSERT_EQ(0, verbs_rc_set_state(v, qp, QP_SQD));

	start = now_ms();
	ASSERT_EQ(0, pthread_create(&a.thread, NULL, modify, &a));
	ASSERT_EQ(0, pthread_create(&b.thread, NULL, modify, &b));
	wait_for(stop || !health_ok(&self->health), ms);
	stop = true;
	pthread_join(a.thread, NULL);
	pthread_join(b.thread, NULL);
	TH_LOG("%ld + %ld calls in %lld ms", a.calls, b.calls, now_ms() - start);

	/* An entry that was put too often leaves the table under its address. */
	ASSERT_EQ(0, a.error);
	ASSERT_EQ(0, b.error);
	ASSERT_TRUE(health_ok(&self->health));
	ASSERT_TRUE(a.calls && b.calls);

	verbs_close(v);
	ASSERT_EQ(0, testbed_del_dev(&self->tb));
	EXPECT_TRUE(health_ok(&self->health));
}

TEST_F_TIMEOUT(qp, concurrent_path_changes, 120)
{
	race(_metadata, self, modify_path, 8000);
}

TEST_F_TIMEOUT(qp, concurrent_rd_atomic_changes, 120)
{
	race(_metadata, self, modify_rd_atomic, 4000);
}

static void *connect_once(void *arg)
{
	struct modifier *m = arg;

	m->error = verbs_rc_set_rtr(m->verbs, m->qp, m->gid, m->dst, 0);
	return NULL;
}

/* If they waited in turn, they could hold up a removal for as long as they liked. */
TEST_F_TIMEOUT(qp, neighbour_is_awaited_in_parallel, 120)
{
	struct verbs *v = &self->verbs;
	int i, qp = verbs_create_qp(v, IB_UVERBS_QPT_RC, NULL);
	struct modifier waiters[WAITERS];
	char absent[sizeof(self->tb.ip4)];
	long long start;

	strcpy(absent, self->tb.ip4);
	strcpy(strrchr(absent, '.'), ".77");
	ASSERT_EQ(0, verbs_rc_set_state(v, qp, QP_INIT));

	start = now_ms();
	for (i = 0; i < WAITERS; i++) {
		waiters[i] = (struct modifier){ v, qp, self->tb.gid4, absent };
		ASSERT_EQ(0, pthread_create(&waiters[i].thread, NULL, connect_once, &waiters[i]));
	}
	for (i = 0; i < WAITERS; i++) {
		pthread_join(waiters[i].thread, NULL);
		EXPECT_EQ(-ETIMEDOUT, waiters[i].error);
	}
	EXPECT_LT(now_ms() - start, WAITERS * NEIGHBOUR_MS / 2);
}

int main(int argc, char **argv)
{
	env_setup();
	env_require_module("rdma_rxe");
	if (sysconf(_SC_NPROCESSORS_ONLN) < 2)
		ksft_exit_skip("needs two CPUs\n");
	return test_harness_run(argc, argv);
}
