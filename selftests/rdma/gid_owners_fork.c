// SPDX-License-Identifier: GPL-2.0
/*
 * A process that has left its AH, QP and cm_id to a child no longer holds their
 * GID. The list of owners has to mark it, and only then.
 */
#include <sys/wait.h>

#include "kselftest_harness.h"
#include "lib/cm.h"
#include "lib/env.h"
#include "lib/file.h"
#include "lib/owners.h"
#include "lib/testbed.h"
#include "lib/verbs.h"

/* A multicast destination needs no neighbour. Nothing is sent to it. */
#define GROUP	"239.0.0.1"

/* Returns how often the device's list has @text, or -errno. */
static int count_in_list(const struct testbed *tb, const char *text)
{
	char path[64], list[4096], *at = list;
	int ret, count = 0;

	snprintf(path, sizeof(path), OWNERS_DIR "/%d", tb->dev_index);
	ret = file_read(path, list, sizeof(list));
	if (ret < 0)
		return ret;

	for (; (at = strstr(at, text)); at++)
		count++;
	return count;
}

FIXTURE(owner) {
	struct testbed tb;
	pid_t heir;
};

FIXTURE_SETUP(owner)
{
	ASSERT_EQ(0, testbed_create(&self->tb));
	ASSERT_EQ(0, testbed_add_dev(&self->tb, "rxe"));
}

FIXTURE_TEARDOWN(owner)
{
	if (self->heir > 0) {
		kill(self->heir, SIGKILL);
		waitpid(self->heir, NULL, 0);
	}
	testbed_destroy(&self->tb);
}

TEST_F_TIMEOUT(owner, is_marked_once_it_has_closed, 120)
{
	struct testbed *tb = &self->tb;
	int qp, cm = cm_open();
	struct verbs v;

	ASSERT_LE(0, cm_listen_on(cm, tb->ip4, 7471));
	ASSERT_EQ(0, verbs_open(&v, tb->dev));
	ASSERT_LE(0, verbs_create_ah(&v, tb->gid4, GROUP));
	qp = verbs_create_qp(&v, IB_UVERBS_QPT_RC, NULL);
	ASSERT_EQ(0, verbs_rc_set_state(&v, qp, QP_INIT));
	ASSERT_EQ(0, verbs_rc_set_rtr(&v, qp, tb->gid4, GROUP, 0));

	self->heir = fork();
	ASSERT_LE(0, self->heir);
	while (!self->heir)
		pause();

	EXPECT_EQ(0, count_in_list(tb, " closed=1"));
	close(cm);
	EXPECT_EQ(1, count_in_list(tb, " closed=1"));
	verbs_close(&v);
	EXPECT_EQ(3, count_in_list(tb, " closed=1"));
}

int main(int argc, char **argv)
{
	env_setup();
	env_require_module("rdma_rxe");
	if (!owners_available())
		ksft_exit_skip("needs CONFIG_INFINIBAND_GID_OWNERS and the first PID namespace\n");
	return test_harness_run(argc, argv);
}
