// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

#include "inet.h"
#include "nldev.h"
#include "verbs.h"

#define PORT		1
#define QUEUE_DEPTH	4
#define HOP_LIMIT	64
#define MTU_1024	3

/*
 * The driver's response follows the core's. It says where to map the queues,
 * which nothing here does, but rxe and siw insist on room for it.
 */
union response {
	struct ib_uverbs_get_context_resp context;
	struct ib_uverbs_alloc_pd_resp pd;
	struct ib_uverbs_create_cq_resp cq;
	struct ib_uverbs_create_qp_resp qp;
	struct ib_uverbs_create_ah_resp ah;
	char room[128];
};

static int verbs_write(int fd, int op, const void *cmd, size_t in, size_t out)
{
	struct ib_uverbs_cmd_hdr hdr = {
		.command = op,
		.in_words = (sizeof(hdr) + in) / 4,
		.out_words = out / 4,
	};
	char buf[sizeof(hdr) + sizeof(struct ib_uverbs_modify_qp)];

	memcpy(buf, &hdr, sizeof(hdr));
	memcpy(buf + sizeof(hdr), cmd, in);
	return write(fd, buf, sizeof(hdr) + in) < 0 ? -errno : 0;
}

/* @out is the size of the response, if the command has one. */
#define verbs_call(v, op, cmd, out) ({							\
	typeof(cmd) __cmd = (cmd);							\
											\
	verbs_write((v)->fd, IB_USER_VERBS_CMD_##op, __cmd, sizeof(*__cmd), out);	\
})

static int create_context(struct verbs *v)
{
	union response resp;
	struct ib_uverbs_get_context context = { .response = (uintptr_t)&resp };
	struct ib_uverbs_alloc_pd pd = { .response = (uintptr_t)&resp };
	struct ib_uverbs_create_cq cq = {
		.response = (uintptr_t)&resp,
		.cqe = QUEUE_DEPTH,
		.comp_channel = -1,
	};
	int ret;

	ret = verbs_call(v, GET_CONTEXT, &context, sizeof(resp));
	if (ret)
		return ret;
	v->async_fd = resp.context.async_fd;

	ret = verbs_call(v, ALLOC_PD, &pd, sizeof(resp));
	if (ret)
		return ret;
	v->pd = resp.pd.pd_handle;

	ret = verbs_call(v, CREATE_CQ, &cq, sizeof(resp));
	if (ret)
		return ret;
	v->cq = resp.cq.cq_handle;
	return 0;
}

int verbs_open(struct verbs *v, const char *dev)
{
	char path[64];
	int ret;

	*v = VERBS_CLOSED;
	ret = nldev_uverbs_path(dev, path, sizeof(path));
	if (ret)
		return ret;

	v->fd = open(path, O_RDWR | O_CLOEXEC);
	if (v->fd < 0)
		return -errno;

	ret = create_context(v);
	if (ret)
		verbs_close(v);
	return ret;
}

void verbs_close(struct verbs *v)
{
	if (v->async_fd >= 0)
		close(v->async_fd);
	if (v->fd >= 0)
		close(v->fd);
	*v = VERBS_CLOSED;
}

int verbs_create_ah(const struct verbs *v, int sgid_index, const char *dst)
{
	union response resp;
	struct ib_uverbs_create_ah cmd = {
		.response = (uintptr_t)&resp,
		.pd_handle = v->pd,
		.attr = {
			.grh = { .sgid_index = sgid_index, .hop_limit = HOP_LIMIT },
			.is_global = 1,
			.port_num = PORT,
		},
	};

	return inet_to_gid(dst, cmd.attr.grh.dgid) ?:
	       verbs_call(v, CREATE_AH, &cmd, sizeof(resp)) ?: resp.ah.ah_handle;
}

int verbs_destroy_ah(const struct verbs *v, int ah)
{
	struct ib_uverbs_destroy_ah cmd = { .ah_handle = ah };

	return verbs_call(v, DESTROY_AH, &cmd, 0);
}

int verbs_create_qp(const struct verbs *v, enum ib_uverbs_qp_type type,
		    __u32 *qpn)
{
	union response resp;
	struct ib_uverbs_create_qp cmd = {
		.response = (uintptr_t)&resp,
		.pd_handle = v->pd,
		.send_cq_handle = v->cq,
		.recv_cq_handle = v->cq,
		.max_send_wr = QUEUE_DEPTH,
		.max_recv_wr = QUEUE_DEPTH,
		.max_send_sge = 1,
		.max_recv_sge = 1,
		.qp_type = type,
	};
	int ret = verbs_call(v, CREATE_QP, &cmd, sizeof(resp));

	if (ret)
		return ret;
	if (qpn)
		*qpn = resp.qp.qpn;
	return resp.qp.qp_handle;
}

int verbs_destroy_qp(const struct verbs *v, int qp)
{
	struct ib_uverbs_destroy_qp_resp resp;
	struct ib_uverbs_destroy_qp cmd = {
		.response = (uintptr_t)&resp,
		.qp_handle = qp,
	};

	return verbs_call(v, DESTROY_QP, &cmd, sizeof(resp));
}

int verbs_modify_qp(const struct verbs *v, int qp,
		    const struct ib_uverbs_modify_qp *attr)
{
	struct ib_uverbs_modify_qp cmd = *attr;

	cmd.qp_handle = qp;
	return verbs_call(v, MODIFY_QP, &cmd, 0);
}

int verbs_qp_draining(const struct verbs *v, int qp)
{
	struct ib_uverbs_query_qp_resp resp;
	struct ib_uverbs_query_qp cmd = {
		.response = (uintptr_t)&resp,
		.qp_handle = qp,
		.attr_mask = QP_ATTR_STATE,
	};

	return verbs_call(v, QUERY_QP, &cmd, sizeof(resp)) ?: resp.sq_draining;
}

int verbs_rc_set_state(const struct verbs *v, int qp, enum qp_state state)
{
	struct ib_uverbs_modify_qp attr = {
		.attr_mask = QP_ATTR_STATE,
		.qp_state = state,
		.port_num = PORT,
	};

	if (state == QP_INIT)
		attr.attr_mask |= QP_ATTR_PKEY_INDEX | QP_ATTR_PORT |
				  QP_ATTR_ACCESS_FLAGS;
	else if (state == QP_RTS)
		attr.attr_mask |= QP_ATTR_TIMEOUT | QP_ATTR_RETRY_CNT |
				  QP_ATTR_RNR_RETRY | QP_ATTR_SQ_PSN |
				  QP_ATTR_MAX_QP_RD_ATOMIC;
	return verbs_modify_qp(v, qp, &attr);
}

static int modify_path(const struct verbs *v, int qp, int sgid_index,
		       const char *dst, struct ib_uverbs_modify_qp *attr)
{
	attr->attr_mask |= QP_ATTR_AV;
	attr->dest.sgid_index = sgid_index;
	attr->dest.hop_limit = HOP_LIMIT;
	attr->dest.is_global = 1;
	attr->dest.port_num = PORT;
	return inet_to_gid(dst, attr->dest.dgid) ?: verbs_modify_qp(v, qp, attr);
}

int verbs_rc_set_rtr(const struct verbs *v, int qp, int sgid_index,
		     const char *dst, __u32 dest_qpn)
{
	struct ib_uverbs_modify_qp attr = {
		.attr_mask = QP_ATTR_STATE | QP_ATTR_PATH_MTU |
			     QP_ATTR_DEST_QPN | QP_ATTR_RQ_PSN |
			     QP_ATTR_MAX_DEST_RD_ATOMIC | QP_ATTR_MIN_RNR_TIMER,
		.qp_state = QP_RTR,
		.path_mtu = MTU_1024,
		.dest_qp_num = dest_qpn,
	};

	return modify_path(v, qp, sgid_index, dst, &attr);
}

int verbs_rc_set_path(const struct verbs *v, int qp, int sgid_index,
		      const char *dst)
{
	struct ib_uverbs_modify_qp attr = {};

	return modify_path(v, qp, sgid_index, dst, &attr);
}
