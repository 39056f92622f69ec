// SPDX-License-Identifier: GPL-2.0
/*
 * Take and put a GID by each kind of holder. With the tracker, debugfs must
 * name exactly those that are left. With or without it, deleting the device
 * afterwards must not warn.
 */
#include "kselftest_harness.h"
#include "lib/cm.h"
#include "lib/deadline.h"
#include "lib/env.h"
#include "lib/failslab.h"
#include "lib/health.h"
#include "lib/testbed.h"
#include "lib/tracker.h"
#include "lib/verbs.h"

#define MANY	200
/* A multicast destination needs no neighbour. Nothing is sent to it. */
#define GROUP	"239.0.0.1"

/* On iWARP only the first two hold a GID. */
enum kind { BOUND_ID, RESOLVED_ID, AH, QP, NR_KINDS };

/* Command handlers are called through a table, so are never inlined. */
static const char * const frames[NR_KINDS] = {
	"ucma_bind", "ucma_resolve_addr", "ib_uverbs_create_ah", "ib_uverbs_modify_qp",
};

FIXTURE(holders) {
	struct health health;
	struct testbed tb;
	struct verbs verbs;
	int cm;
	/* What debugfs should show. */
	int table_refs, held[NR_KINDS];
};

FIXTURE_VARIANT(holders) {
	const char *driver;
	enum kind last;
};

FIXTURE_VARIANT_ADD(holders, rxe) { "rxe", QP };
FIXTURE_VARIANT_ADD(holders, siw) { "siw", RESOLVED_ID };

FIXTURE_SETUP(holders)
{
	ASSERT_EQ(0, health_start(&self->health));
	ASSERT_EQ(0, testbed_create(&self->tb));
	ASSERT_EQ(0, testbed_add_dev(&self->tb, variant->driver));
	ASSERT_EQ(0, verbs_open(&self->verbs, self->tb.dev));
	self->cm = cm_open();
	self->table_refs = tracker_refs(self->tb.dev_index, "");
}

FIXTURE_TEARDOWN(holders)
{
	failslab_reset();
	verbs_close(&self->verbs);
	close(self->cm);
	testbed_destroy(&self->tb);
	EXPECT_TRUE(health_ok(&self->health));
}

/* Returns the handle to pass to put(), or -errno. */
static int get(FIXTURE_DATA(holders) * self, enum kind kind)
{
	const struct testbed *tb = &self->tb;
	const struct verbs *v = &self->verbs;
	int handle;

	self->held[kind]++;
	if (kind == AH)
		return verbs_create_ah(v, tb->gid4, GROUP);
	if (kind == QP) {
		handle = verbs_create_qp(v, IB_UVERBS_QPT_RC, NULL);
		return verbs_rc_set_state(v, handle, QP_INIT) ?:
		       verbs_rc_set_rtr(v, handle, tb->gid4, GROUP, 0) ?: handle;
	}

	handle = cm_create_id(self->cm, RDMA_PS_TCP);
	if (kind == BOUND_ID)
		return cm_bind(self->cm, handle, tb->ip4, 0) ?: handle;
	return cm_resolve_addr(self->cm, handle, tb->ip4, tb->ip4, 1) ?:
	       cm_expect(self->cm, CM_EVENT_ADDR_RESOLVED);
}

static int put(FIXTURE_DATA(holders) * self, enum kind kind, int handle)
{
	self->held[kind]--;
	if (kind == AH)
		return verbs_destroy_ah(&self->verbs, handle);
	if (kind == QP)
		return verbs_destroy_qp(&self->verbs, handle);
	return cm_destroy_id(self->cm, handle);
}

static bool counts_match(FIXTURE_DATA(holders) * self)
{
	int kind, refs = self->table_refs;

	for (kind = 0; kind < NR_KINDS; kind++) {
		if (tracker_refs(self->tb.dev_index, frames[kind]) != self->held[kind])
			return false;
		refs += self->held[kind];
	}
	return tracker_refs(self->tb.dev_index, "") == refs;
}

/* debugfs names all that is held, and nobody else but the table. */
static bool shown(FIXTURE_DATA(holders) * self)
{
	if (wait_for(counts_match(self), WAIT_MS))
		return true;

	tracker_print_others(self->tb.dev_index, TRACKER_TABLE);
	return false;
}

TEST_F_TIMEOUT(holders, none_left, 120)
{
	int kind, handles[NR_KINDS];

	for (kind = 0; kind <= variant->last; kind++) {
		handles[kind] = get(self, kind);
		ASSERT_LE(0, handles[kind]);
	}
	for (kind = 0; kind <= variant->last; kind++)
		ASSERT_EQ(0, put(self, kind, handles[kind]));

	/* A join on RoCE holds a GID until its work item runs, or is cancelled. */
	if (variant->last >= AH) {
		int id = cm_create_id(self->cm, RDMA_PS_UDP);

		ASSERT_EQ(0, cm_bind(self->cm, id, self->tb.ip4, 0));
		ASSERT_EQ(0, cm_leave(self->cm, cm_join(self->cm, id, GROUP, true)));
	}
}

/* Hold every pair of kinds, and put the earlier one first, then the later. */
TEST_F_TIMEOUT(holders, named_in_any_order, 120)
{
	int kinds[2], handles[2], first, i;

	if (!self->table_refs)
		SKIP(return, TRACKER_NEEDED);

	for (i = 0; i < NR_KINDS * NR_KINDS * 2; i++) {
		first = i % 2;
		kinds[0] = i / 2 % NR_KINDS;
		kinds[1] = i / 2 / NR_KINDS;
		if (kinds[0] > kinds[1] || kinds[1] > variant->last)
			continue;

		handles[0] = get(self, kinds[0]);
		handles[1] = get(self, kinds[1]);
		ASSERT_TRUE(shown(self));
		ASSERT_EQ(0, put(self, kinds[first], handles[first]));
		ASSERT_TRUE(shown(self));
		ASSERT_EQ(0, put(self, kinds[!first], handles[!first]));
		ASSERT_TRUE(shown(self));
	}
}

TEST_F_TIMEOUT(holders, many_make_one_stack, 120)
{
	int ids[MANY], i;
	char heading[32];

	if (!self->table_refs)
		SKIP(return, TRACKER_NEEDED);

	for (i = 0; i < MANY; i++)
		ids[i] = get(self, BOUND_ID);
	ASSERT_TRUE(shown(self));
	snprintf(heading, sizeof(heading), " has %d/", MANY);
	EXPECT_EQ(MANY, tracker_refs(self->tb.dev_index, heading));

	for (i = 0; i < MANY; i++) {
		ASSERT_EQ(0, put(self, BOUND_ID, ids[i]));
		if (i == MANY / 2 || i == MANY - 1)
			ASSERT_TRUE(shown(self));
	}
}

/* Each cookie that can fail does, once. The holder must not notice. */
TEST_F_TIMEOUT(holders, cookie_allocation_fails, 120)
{
	int nth, kind, handle, ret;

	if (!self->table_refs)
		SKIP(return, TRACKER_NEEDED);

	/* fail-nth does not count the tracker's allocations. */
	ret = failslab_require("ref_tracker_alloc");
	if (ret == -EOPNOTSUPP)
		SKIP(return, "needs failslab and its stack filter");
	ASSERT_EQ(0, ret);

	for (kind = 0; kind <= variant->last; kind++) {
		for (nth = 1, ret = 0; !ret; nth++) {
			ASSERT_EQ(0, fail_any_arm(nth));
			handle = get(self, kind);
			ret = fail_any_disarm();
			ASSERT_LE(0, ret);
			ASSERT_EQ(0, put(self, kind, handle));
			ASSERT_TRUE(shown(self));
		}
		/* These have a cookie that is allocated without sleeping. */
		if (kind == AH || kind == QP)
			EXPECT_LT(2, nth);
	}
}

int main(int argc, char **argv)
{
	env_setup();
	env_require_module("rdma_rxe");
	env_require_module("siw");
	/* Here, because the harness's children do not run atexit(). */
	failslab_setup();
	return test_harness_run(argc, argv);
}
