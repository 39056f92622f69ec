// SPDX-License-Identifier: GPL-2.0
/*
 * Fail each allocation that rdma_cm and ucma make to queue a connect request.
 * The new ID, which may hold a GID by then, has to be destroyed, and the
 * listener has to go on taking requests.
 */
#include "kselftest_harness.h"
#include "lib/cm.h"
#include "lib/env.h"
#include "lib/failslab.h"
#include "lib/health.h"
#include "lib/testbed.h"

#define PORT		7471
#define FIRST_QPN	0x1000

FIXTURE(listener) {
	struct health health;
	struct testbed tb;
	int server, client;
};

FIXTURE_SETUP(listener)
{
	ASSERT_EQ(0, health_start(&self->health));
	ASSERT_EQ(0, testbed_create(&self->tb));
	ASSERT_EQ(0, testbed_add_dev(&self->tb, "rxe"));
	self->client = cm_open();
	self->server = cm_open();
	ASSERT_LE(0, cm_listen_on(self->server, self->tb.ip4, PORT));
}

FIXTURE_TEARDOWN(listener)
{
	failslab_reset();

	/* After a deadlock this hangs, so leave it to a child and report first. */
	if (fork())
		return;
	setsid();
	close(STDOUT_FILENO);
	close(STDERR_FILENO);
	close(self->client);
	close(self->server);
	testbed_destroy(&self->tb);
	_exit(0);
}

TEST_F_TIMEOUT(listener, survives, 300)
{
	/* A worker makes these allocations, so fail-nth cannot reach them. */
	int ret = failslab_require("cma_ib_req_handler");
	int nth, id, request;

	if (ret == -EOPNOTSUPP)
		SKIP(return, "needs CONFIG_FAULT_INJECTION_STACKTRACE_FILTER");
	ASSERT_EQ(0, ret);
	if (!self->health.lockdep_on)
		TH_LOG("lockdep is off, so the locking goes unchecked");

	for (nth = 1; ; nth++) {
		id = cm_route_to(self->client, self->tb.ip4, PORT);
		ASSERT_LE(0, id);

		/* A request that found no memory is not rejected, but sent again. */
		ASSERT_EQ(0, fail_any_arm(nth));
		ASSERT_EQ(0, cm_connect(self->client, id, FIRST_QPN + nth));
		request = cm_expect(self->server, CM_EVENT_CONNECT_REQUEST);
		ASSERT_LE(0, request)
			TH_LOG("no request after allocation %d failed", nth);
		if (fail_any_disarm())
			break;

		ASSERT_EQ(0, cm_destroy_id(self->server, request));
		ASSERT_EQ(id, cm_expect(self->client, CM_EVENT_REJECTED));
		ASSERT_EQ(0, cm_destroy_id(self->client, id));
	}
	/* The ID, its path, ucma's context and the event, at the least. */
	EXPECT_LT(4, nth);

	/* The last request is unanswered, and its IDs are left for the removal. */
	ASSERT_EQ(0, testbed_del_dev(&self->tb));
	EXPECT_TRUE(health_ok(&self->health));
}

int main(int argc, char **argv)
{
	env_setup();
	env_require_module("rdma_rxe");
	env_require_failslab();
	return test_harness_run(argc, argv);
}
