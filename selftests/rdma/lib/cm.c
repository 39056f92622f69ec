// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

#include "cm.h"
#include "deadline.h"
#include "inet.h"

#include <rdma/ib_user_ioctl_verbs.h>

#define RESOLVE_TIMEOUT_MS	2000

static int cm_write(int fd, int op, const void *cmd, size_t in, size_t out)
{
	struct rdma_ucm_cmd_hdr hdr = { .cmd = op, .in = in, .out = out };
	char buf[sizeof(hdr) + sizeof(struct rdma_ucm_accept)];

	memcpy(buf, &hdr, sizeof(hdr));
	memcpy(buf + sizeof(hdr), cmd, in);
	return write(fd, buf, sizeof(hdr) + in) < 0 ? -errno : 0;
}

/* @out is the size of the response, if the command has one. */
#define cm_call(fd, op, cmd, out) ({						\
	typeof(cmd) __cmd = (cmd);						\
										\
	cm_write(fd, RDMA_USER_CM_CMD_##op, __cmd, sizeof(*__cmd), out);	\
})

static int parse(const char *ip, int port, struct __kernel_sockaddr_storage *ss,
		 __u16 *size)
{
	union inet_sockaddr addr;
	int len = inet_parse(ip, port, &addr);

	if (len < 0)
		return len;

	memcpy(ss, &addr, len);
	*size = len;
	return 0;
}

int cm_open(void)
{
	int fd = open("/dev/infiniband/rdma_cm", O_RDWR | O_NONBLOCK | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

int cm_create_id(int fd, enum rdma_ucm_port_space ps)
{
	struct rdma_ucm_create_id_resp resp;
	struct rdma_ucm_create_id cmd = {
		/* Some kernels drop the events of an id whose uid is 0. */
		.uid = 1,
		.response = (uintptr_t)&resp,
		.ps = ps,
		.qp_type = IB_UVERBS_QPT_UD,
	};

	return cm_call(fd, CREATE_ID, &cmd, sizeof(resp)) ?: resp.id;
}

int cm_destroy_id(int fd, int id)
{
	struct rdma_ucm_destroy_id_resp resp;
	struct rdma_ucm_destroy_id cmd = { .response = (uintptr_t)&resp, .id = id };

	return cm_call(fd, DESTROY_ID, &cmd, sizeof(resp));
}

int cm_query_device(int fd, int id)
{
	struct rdma_ucm_query_addr_resp resp;
	struct rdma_ucm_query cmd = {
		.response = (uintptr_t)&resp,
		.id = id,
		.option = RDMA_USER_CM_QUERY_ADDR,
	};
	int ret = cm_call(fd, QUERY, &cmd, sizeof(resp));

	if (ret)
		return ret;
	return resp.port_num ? resp.ibdev_index : -ENODEV;
}

int cm_bind(int fd, int id, const char *ip, int port)
{
	struct rdma_ucm_bind cmd = { .id = id };

	return parse(ip, port, &cmd.addr, &cmd.addr_size) ?:
	       cm_call(fd, BIND, &cmd, 0);
}

/*
 * siw allocates a work item for each backlog slot. With a spare one, a peer
 * that closes before it is accepted makes siw free the listener.
 */
int cm_listen(int fd, int id)
{
	struct rdma_ucm_listen cmd = { .id = id, .backlog = 1 };

	return cm_call(fd, LISTEN, &cmd, 0);
}

int cm_resolve_addr(int fd, int id, const char *src, const char *dst, int port)
{
	struct rdma_ucm_resolve_addr cmd = {
		.id = id,
		.timeout_ms = RESOLVE_TIMEOUT_MS,
	};

	if (src && parse(src, 0, &cmd.src_addr, &cmd.src_size))
		return -EINVAL;
	return parse(dst, port, &cmd.dst_addr, &cmd.dst_size) ?:
	       cm_call(fd, RESOLVE_ADDR, &cmd, 0);
}

int cm_resolve_route(int fd, int id)
{
	struct rdma_ucm_resolve_route cmd = {
		.id = id,
		.timeout_ms = RESOLVE_TIMEOUT_MS,
	};

	return cm_call(fd, RESOLVE_ROUTE, &cmd, 0);
}

int cm_connect(int fd, int id, __u32 qpn)
{
	struct rdma_ucm_connect cmd = {
		.conn_param = { .qp_num = qpn, .valid = 1 },
		.id = id,
	};

	return cm_call(fd, CONNECT, &cmd, 0);
}

int cm_accept(int fd, int id, __u32 qpn)
{
	struct rdma_ucm_accept cmd = {
		.uid = 1,
		.conn_param = { .qp_num = qpn, .valid = 1 },
		.id = id,
	};

	return cm_call(fd, ACCEPT, &cmd, 0);
}

int cm_establish(int fd, int id)
{
	struct rdma_ucm_accept cmd = { .id = id };

	return cm_call(fd, ACCEPT, &cmd, 0);
}

int cm_reject(int fd, int id)
{
	struct rdma_ucm_reject cmd = { .id = id };

	return cm_call(fd, REJECT, &cmd, 0);
}

int cm_disconnect(int fd, int id)
{
	struct rdma_ucm_disconnect cmd = { .id = id };

	return cm_call(fd, DISCONNECT, &cmd, 0);
}

int cm_notify(int fd, int id, enum cm_notify_event event)
{
	struct rdma_ucm_notify cmd = { .id = id, .event = event };

	return cm_call(fd, NOTIFY, &cmd, 0);
}

int cm_init_qp_attr(int fd, int id, int state, struct ib_uverbs_qp_attr *attr)
{
	struct rdma_ucm_init_qp_attr cmd = {
		.response = (uintptr_t)attr,
		.id = id,
		.qp_state = state,
	};

	return cm_call(fd, INIT_QP_ATTR, &cmd, sizeof(*attr));
}

int cm_join(int fd, int id, const char *group, bool send_only)
{
	struct rdma_ucm_create_id_resp resp;
	struct rdma_ucm_join_mcast cmd = {
		.response = (uintptr_t)&resp,
		.uid = 1,
		.id = id,
		.join_flags = send_only ? RDMA_MC_JOIN_FLAG_SENDONLY_FULLMEMBER :
					  RDMA_MC_JOIN_FLAG_FULLMEMBER,
	};

	return parse(group, 0, &cmd.addr, &cmd.addr_size) ?:
	       cm_call(fd, JOIN_MCAST, &cmd, sizeof(resp)) ?: resp.id;
}

int cm_leave(int fd, int membership)
{
	struct rdma_ucm_destroy_id_resp resp;
	struct rdma_ucm_destroy_id cmd = {
		.response = (uintptr_t)&resp,
		.id = membership,
	};

	return cm_call(fd, LEAVE_MCAST, &cmd, sizeof(resp));
}

int cm_get_event(int fd, struct rdma_ucm_event_resp *event, int timeout_ms)
{
	struct rdma_ucm_get_event cmd = { .response = (uintptr_t)event };
	struct pollfd pfd = { .fd = fd, .events = POLLIN };
	long long end = now_ms() + timeout_ms, left;
	int ret;

	while ((ret = cm_call(fd, GET_EVENT, &cmd, sizeof(*event))) == -EAGAIN) {
		left = end - now_ms();
		if (left <= 0)
			return -ETIMEDOUT;
		poll(&pfd, 1, left);
	}
	return ret;
}

int cm_expect(int fd, enum cm_event expected)
{
	struct rdma_ucm_event_resp event;
	int ret = cm_get_event(fd, &event, WAIT_MS);

	if (ret)
		return ret;
	return event.event == expected ? event.id : -EPROTO;
}
