// SPDX-License-Identifier: GPL-2.0
/*
 * Fail each allocation that rdma_cm and ucma make to queue a connect request.
 * The new ID, which may hold a GID by then, has to be destroyed, and the
 * listener has to go on taking requests.
 */
#include "kselftest_harness.h"
#include "lib/cm.h"
#include "lib/deadline.h"
#include "lib/env.h"
#include "lib/failslab.h"
#include "lib/health.h"
#include "lib/testbed.h"

#define PORT		7471
#define MAX_POINTS	16

FIXTURE(listener) {
	struct health health;
	struct testbed tb;
	int server, client;
	__u32 last_qpn;
};

FIXTURE_SETUP(listener)
{
	int id;

	ASSERT_EQ(0, health_start(&self->health));
	ASSERT_EQ(0, testbed_create(&self->tb));
	ASSERT_EQ(0, testbed_add_dev(&self->tb, "rxe"));

	self->client = cm_open();
	ASSERT_LE(0, self->client);
	self->server = cm_open();
	ASSERT_LE(0, self->server);

	id = cm_create_id(self->server, RDMA_PS_TCP);
	ASSERT_LE(0, id);
	ASSERT_EQ(0, cm_bind(self->server, id, self->tb.ip4, PORT));
	ASSERT_EQ(0, cm_listen(self->server, id));
	self->last_qpn = 0x1000;
}

FIXTURE_TEARDOWN(listener)
{
	failslab_reset();

	/* Cleaning up after a deadlock hangs. Let the verdict get out first. */
	if (_metadata->exit_code == KSFT_FAIL) {
		if (fork())
			return;
		setsid();
		close(STDOUT_FILENO);
		close(STDERR_FILENO);
	}

	close(self->client);
	close(self->server);
	testbed_destroy(&self->tb);
	if (_metadata->exit_code == KSFT_FAIL)
		_exit(0);
}

/* Returns the new ID if a request has arrived. */
static int take_request(int server, int timeout_ms)
{
	struct rdma_ucm_event_resp event;

	if (cm_get_event(server, &event, timeout_ms) ||
	    event.event != CM_EVENT_CONNECT_REQUEST)
		return -1;
	return event.id;
}

TEST_F_TIMEOUT(listener, survives, 300)
{
	int nth, id, request, failed = 0;

	if (failslab_require("cma_ib_req_handler"))
		SKIP(return, "needs CONFIG_FAULT_INJECTION_STACKTRACE_FILTER");

	for (nth = 1; nth <= MAX_POINTS; nth++) {
		id = cm_create_id(self->client, RDMA_PS_TCP);
		ASSERT_LE(0, id);
		ASSERT_EQ(0, cm_resolve_addr(self->client, id, NULL, self->tb.ip4, PORT));
		ASSERT_EQ(id, cm_expect(self->client, CM_EVENT_ADDR_RESOLVED));
		ASSERT_EQ(0, cm_resolve_route(self->client, id));
		ASSERT_EQ(id, cm_expect(self->client, CM_EVENT_ROUTE_RESOLVED));

		/* A request that found no memory is not rejected, but sent again. */
		ASSERT_EQ(0, fail_any_arm(nth));
		ASSERT_EQ(0, cm_connect(self->client, id, ++self->last_qpn));
		request = take_request(self->server, WAIT_MS);
		ASSERT_LE(0, request)
			TH_LOG("no request after allocation %d failed", nth);
		if (fail_any_disarm())
			break;
		failed++;

		ASSERT_EQ(0, cm_destroy_id(self->server, request));
		ASSERT_EQ(id, cm_expect(self->client, CM_EVENT_REJECTED));
		ASSERT_EQ(0, cm_destroy_id(self->client, id));
	}
	/* The ID, its path, ucma's context and the event, at the least. */
	EXPECT_LE(4, failed);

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
