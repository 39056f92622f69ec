// SPDX-License-Identifier: GPL-2.0
/*
 * With CONFIG_INFINIBAND_GID_REFCNT_TRACKER, debugfs names exactly those who
 * hold a GID entry. With or without it, what was put leaves no warning behind.
 */
#include "kselftest_harness.h"
#include "lib/cm.h"
#include "lib/deadline.h"
#include "lib/env.h"
#include "lib/failslab.h"
#include "lib/gid.h"
#include "lib/health.h"
#include "lib/netdev.h"
#include "lib/testbed.h"
#include "lib/tracker.h"
#include "lib/verbs.h"

#define TIMEOUT		120
#define MANY		200
#define REPLACEMENTS	30
#define SPARE_IP	"198.19.0.1"
/* A multicast destination needs no neighbour. Nothing is sent to it. */
#define GROUP		"239.0.0.1"

/* On iWARP only the first two hold a GID. */
enum holder { BOUND_ID, RESOLVED_ID, AH, QP, NR_HOLDERS };

/* Command handlers are called through a table, so are never inlined. */
static const char * const frames[NR_HOLDERS] = {
	[BOUND_ID]	= "ucma_bind",
	[RESOLVED_ID]	= "ucma_resolve_addr",
	[AH]		= "ib_uverbs_create_ah",
	[QP]		= "ib_uverbs_modify_qp",
};

/* What it takes to hold the entry of one address. */
struct user {
	struct health health;
	struct testbed *tb;
	struct verbs verbs;
	int cm;
	const char *ip;
	int gid;
	/* What debugfs should show. */
	int held[NR_HOLDERS];
	bool in_table;
};

/* Adding an rxe device is slow, so the cases that use debugfs share these. */
static struct testbed shared_rxe, shared_siw;
static struct tracker_view view;
static bool tracked;

static void user_open(struct __test_metadata *_metadata, struct user *u,
		      struct testbed *tb)
{
	*u = (struct user){ .tb = tb, .ip = tb->ip4, .gid = tb->gid4, .in_table = true };

	ASSERT_EQ(0, health_start(&u->health));
	ASSERT_EQ(0, verbs_open(&u->verbs, tb->dev));
	u->cm = cm_open();
	ASSERT_LE(0, u->cm);
}

static void user_close(struct user *u)
{
	verbs_close(&u->verbs);
	if (u->cm >= 0)
		close(u->cm);
	u->cm = -1;
}

/* Returns the handle to pass to put(). */
static int hold(struct __test_metadata *_metadata, struct user *u,
		enum holder holder)
{
	int handle;

	if (holder == AH)
		handle = verbs_create_ah(&u->verbs, u->gid, GROUP);
	else if (holder == QP)
		handle = verbs_create_qp(&u->verbs, IB_UVERBS_QPT_RC, NULL);
	else
		handle = cm_create_id(u->cm, RDMA_PS_TCP);
	ASSERT_LE(0, handle);

	if (holder == BOUND_ID) {
		ASSERT_EQ(0, cm_bind(u->cm, handle, u->ip, 0));
	} else if (holder == RESOLVED_ID) {
		ASSERT_EQ(0, cm_resolve_addr(u->cm, handle, u->ip, u->ip, 1));
		ASSERT_EQ(handle, cm_expect(u->cm, CM_EVENT_ADDR_RESOLVED));
	} else if (holder == QP) {
		ASSERT_EQ(0, verbs_rc_set_state(&u->verbs, handle, QP_INIT));
		ASSERT_EQ(0, verbs_rc_set_rtr(&u->verbs, handle, u->gid, GROUP, 0));
	}

	u->held[holder]++;
	return handle;
}

static void put(struct __test_metadata *_metadata, struct user *u,
		enum holder holder, int handle)
{
	int ret;

	if (holder == AH)
		ret = verbs_destroy_ah(&u->verbs, handle);
	else if (holder == QP)
		ret = verbs_destroy_qp(&u->verbs, handle);
	else
		ret = cm_destroy_id(u->cm, handle);
	ASSERT_EQ(0, ret);

	u->held[holder]--;
}

static bool view_matches(const struct user *u)
{
	int holder, refs = u->in_table;

	if (tracker_read(&view, u->tb->dev_index, u->gid) ||
	    tracker_count(&view, TRACKER_TABLE_FRAME) != u->in_table)
		return false;

	for (holder = 0; holder < NR_HOLDERS; holder++) {
		if (tracker_count(&view, frames[holder]) != u->held[holder])
			return false;
		refs += u->held[holder];
	}
	return view.refs == refs && view.entries == !!refs;
}

static void log_view(const struct user *u)
{
	const char *line;

	ksft_print_msg("index %d has %d entries:\n", u->gid, view.entries);
	for (line = strtok(view.text, "\n"); line; line = strtok(NULL, "\n"))
		ksft_print_msg("%s\n", line);
}

/* debugfs names all that @u holds, and nobody else but the table. */
static bool holders_shown(const struct user *u)
{
	if (wait_for(view_matches(u), WAIT_MS))
		return true;

	log_view(u);
	return false;
}

/* Hold @first and then @second, and put them in either order. */
static void check_both_orders(struct __test_metadata *_metadata, struct user *u,
			      enum holder first, enum holder second)
{
	const enum holder pair[] = { first, second };
	int handles[2], early, i;

	for (early = 0; early < 2; early++) {
		for (i = 0; i < 2; i++) {
			handles[i] = hold(_metadata, u, pair[i]);
			ASSERT_TRUE(holders_shown(u));
		}
		put(_metadata, u, pair[early], handles[early]);
		ASSERT_TRUE(holders_shown(u));
		put(_metadata, u, pair[!early], handles[!early]);
		ASSERT_TRUE(holders_shown(u));
	}
}

static void check_one(struct __test_metadata *_metadata, struct user *u,
		      enum holder holder)
{
	int handle = hold(_metadata, u, holder);

	ASSERT_TRUE(holders_shown(u));
	put(_metadata, u, holder, handle);
	ASSERT_TRUE(holders_shown(u));
}

static void shared_setup(struct __test_metadata *_metadata, struct user *u,
			 struct testbed *tb)
{
	if (!tracked)
		SKIP(return, "needs the GID tracker and its debugfs view");

	/* A MAC change in an earlier case may have moved the entry. */
	if (tb == &shared_rxe)
		tb->gid4 = gid_wait(tb->dev, tb->ip4);
	ASSERT_LE(0, tb->gid4);
	user_open(_metadata, u, tb);
}

static void shared_teardown(struct __test_metadata *_metadata, struct user *u)
{
	user_close(u);
	EXPECT_TRUE(health_ok(&u->health));
}

FIXTURE(debugfs) {
	struct user user;
};

FIXTURE_VARIANT(debugfs) {
	struct testbed *tb;
};

FIXTURE_VARIANT_ADD(debugfs, rxe) {
	.tb = &shared_rxe,
};

FIXTURE_VARIANT_ADD(debugfs, siw) {
	.tb = &shared_siw,
};

FIXTURE_SETUP(debugfs)
{
	shared_setup(_metadata, &self->user, variant->tb);
}

FIXTURE_TEARDOWN(debugfs)
{
	shared_teardown(_metadata, &self->user);
}

TEST_F_TIMEOUT(debugfs, table_alone, TIMEOUT)
{
	ASSERT_TRUE(holders_shown(&self->user));
}

TEST_F_TIMEOUT(debugfs, cm_id, TIMEOUT)
{
	check_one(_metadata, &self->user, BOUND_ID);
}

TEST_F_TIMEOUT(debugfs, release_order, TIMEOUT)
{
	check_both_orders(_metadata, &self->user, BOUND_ID, RESOLVED_ID);
}

TEST_F_TIMEOUT(debugfs, many_make_one_stack, TIMEOUT)
{
	struct user *u = &self->user;
	int ids[MANY], i;

	for (i = 0; i < MANY; i++)
		ids[i] = hold(_metadata, u, BOUND_ID);
	ASSERT_TRUE(holders_shown(u));
	/* The other is the table's. */
	EXPECT_EQ(2, view.stacks);

	for (i = 0; i < MANY; i++) {
		put(_metadata, u, BOUND_ID, ids[i]);
		if (i == MANY / 2)
			ASSERT_TRUE(holders_shown(u));
	}
	ASSERT_TRUE(holders_shown(u));
}

FIXTURE(debugfs_roce) {
	struct user user;
};

FIXTURE_SETUP(debugfs_roce)
{
	shared_setup(_metadata, &self->user, &shared_rxe);
}

FIXTURE_TEARDOWN(debugfs_roce)
{
	shared_teardown(_metadata, &self->user);
	netdev_del_addr(shared_rxe.netdev, SPARE_IP);
}

TEST_F_TIMEOUT(debugfs_roce, ah, TIMEOUT)
{
	check_one(_metadata, &self->user, AH);
}

TEST_F_TIMEOUT(debugfs_roce, qp, TIMEOUT)
{
	check_one(_metadata, &self->user, QP);
}

TEST_F_TIMEOUT(debugfs_roce, release_order, TIMEOUT)
{
	check_both_orders(_metadata, &self->user, BOUND_ID, AH);
	check_both_orders(_metadata, &self->user, AH, QP);
	check_both_orders(_metadata, &self->user, QP, BOUND_ID);
}

TEST_F_TIMEOUT(debugfs_roce, deleted_address_stays_visible, TIMEOUT)
{
	struct user *u = &self->user;
	int id;

	u->ip = SPARE_IP;
	ASSERT_EQ(0, netdev_add_addr(u->tb->netdev, u->ip));
	u->gid = gid_wait(u->tb->dev, u->ip);
	ASSERT_LE(0, u->gid);
	id = hold(_metadata, u, BOUND_ID);

	ASSERT_EQ(0, netdev_del_addr(u->tb->netdev, u->ip));
	u->in_table = false;
	ASSERT_TRUE(holders_shown(u));

	put(_metadata, u, BOUND_ID, id);
	ASSERT_TRUE(holders_shown(u));
}

/* Each cookie that can fail does, once. The AH must be made regardless. */
TEST_F_TIMEOUT(debugfs_roce, cookie_allocation_fails, TIMEOUT)
{
	struct user *u = &self->user;
	int nth = 0, missed, ah;

	if (failslab_setup() || failslab_require(TRACKER_ALLOC_FRAME))
		SKIP(return, "needs failslab and its stack filter");

	do {
		ASSERT_EQ(0, fail_nth_arm(++nth));
		ah = hold(_metadata, u, AH);
		missed = fail_nth_disarm();
		ASSERT_LE(0, missed);

		put(_metadata, u, AH, ah);
		ASSERT_TRUE(holders_shown(u));
	} while (!missed);
	EXPECT_LT(1, nth);
}

/*
 * A MAC change frees every entry and allocates it anew, so a new entry may get
 * the memory of one whose file has yet to be removed.
 */
TEST_F_TIMEOUT(debugfs_roce, replaced_entries_have_files, TIMEOUT)
{
	struct user *u = &self->user;
	const struct testbed *tb = u->tb;
	int i, spare, valid;

	for (i = 0; i < REPLACEMENTS; i++) {
		ASSERT_EQ(0, netdev_set_mac(tb->netdev, i));

		/* Events are handled in order: once this is gone, all are done. */
		ASSERT_EQ(0, netdev_add_addr(tb->netdev, SPARE_IP));
		spare = gid_wait(tb->dev, SPARE_IP);
		ASSERT_LE(0, spare);
		ASSERT_EQ(0, netdev_del_addr(tb->netdev, SPARE_IP));
		ASSERT_TRUE(wait_for(!gid_valid(tb->dev, spare), WAIT_MS));

		/* The default GID and the two addresses. */
		for (u->gid = 0, valid = 0; valid < 3; u->gid++) {
			ASSERT_GT(GID_SLOTS, u->gid);
			u->in_table = gid_valid(tb->dev, u->gid);
			valid += u->in_table;
			ASSERT_TRUE(holders_shown(u));
		}
	}
}

FIXTURE(release) {
	struct testbed tb, other;
	struct user user;
};

FIXTURE_VARIANT(release) {
	const char *type;
	enum holder last;
};

FIXTURE_VARIANT_ADD(release, rxe) {
	.type = "rxe",
	.last = QP,
};

FIXTURE_VARIANT_ADD(release, siw) {
	.type = "siw",
	.last = RESOLVED_ID,
};

FIXTURE_SETUP(release)
{
	ASSERT_EQ(0, testbed_create(&self->other));
	ASSERT_EQ(0, testbed_create(&self->tb));
	ASSERT_EQ(0, testbed_add_dev(&self->tb, variant->type));
	user_open(_metadata, &self->user, &self->tb);
}

FIXTURE_TEARDOWN(release)
{
	user_close(&self->user);
	testbed_destroy(&self->tb);
	testbed_destroy(&self->other);
}

/* Needs no debugfs: deleting the device warns of whatever was not put. */
TEST_F_TIMEOUT(release, nothing_left, TIMEOUT)
{
	struct user *u = &self->user;
	int handles[NR_HOLDERS], holder, id;

	if (!strcmp(variant->type, "siw") && !tracker_built())
		SKIP(return, "only the tracker warns of a leaked iWARP entry");

	for (holder = 0; holder <= variant->last; holder++)
		handles[holder] = hold(_metadata, u, holder);
	for (holder = 0; holder <= variant->last; holder++)
		put(_metadata, u, holder, handles[holder]);

	/* iWARP takes its one entry before it finds that the netdev is wrong. */
	id = cm_create_id(u->cm, RDMA_PS_TCP);
	ASSERT_LE(0, id);
	ASSERT_EQ(-ENODEV, cm_bind(u->cm, id, self->other.ip4, 0));

	user_close(u);
	ASSERT_EQ(0, testbed_del_dev(&self->tb));
	EXPECT_TRUE(health_ok(&u->health));
}

static void destroy_shared(void)
{
	testbed_destroy(&shared_rxe);
	testbed_destroy(&shared_siw);
}

static int create_shared(void)
{
	atexit(destroy_shared);
	return testbed_create(&shared_rxe) ?: testbed_add_dev(&shared_rxe, "rxe") ?:
	       testbed_create(&shared_siw) ?: testbed_add_dev(&shared_siw, "siw");
}

int main(int argc, char **argv)
{
	env_setup();
	env_require_module("rdma_rxe");
	env_require_module("siw");

	tracked = tracker_present();
	if (tracked) {
		if (create_shared())
			ksft_exit_fail_msg("cannot create the devices\n");
		/* Here, because the harness's children do not run atexit(). */
		failslab_setup();
	}
	return test_harness_run(argc, argv);
}
