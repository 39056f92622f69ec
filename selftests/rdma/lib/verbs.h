/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Verbs on port 1 of rxe or siw, through write() on the uverbs node. Objects
 * are named by their handles. Errors are returned as -errno.
 */
#ifndef RDMA_LIB_VERBS_H
#define RDMA_LIB_VERBS_H

#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/ib_user_verbs.h>

/* These values are ABI, but no uapi header has them. */
enum qp_state {
	QP_RESET,
	QP_INIT,
	QP_RTR,
	QP_RTS,
	QP_SQD,
	QP_SQE,
	QP_ERR,
};

enum qp_attr_mask {
	QP_ATTR_STATE			= 1 << 0,
	QP_ATTR_ACCESS_FLAGS		= 1 << 3,
	QP_ATTR_PKEY_INDEX		= 1 << 4,
	QP_ATTR_PORT			= 1 << 5,
	QP_ATTR_QKEY			= 1 << 6,
	QP_ATTR_AV			= 1 << 7,
	QP_ATTR_PATH_MTU		= 1 << 8,
	QP_ATTR_TIMEOUT			= 1 << 9,
	QP_ATTR_RETRY_CNT		= 1 << 10,
	QP_ATTR_RNR_RETRY		= 1 << 11,
	QP_ATTR_RQ_PSN			= 1 << 12,
	QP_ATTR_MAX_QP_RD_ATOMIC	= 1 << 13,
	QP_ATTR_ALT_PATH		= 1 << 14,
	QP_ATTR_MIN_RNR_TIMER		= 1 << 15,
	QP_ATTR_SQ_PSN			= 1 << 16,
	QP_ATTR_MAX_DEST_RD_ATOMIC	= 1 << 17,
	QP_ATTR_DEST_QPN		= 1 << 20,
};

/* A context with one PD and one CQ, which all its AHs and QPs use. */
struct verbs {
	int fd;
	int async_fd;
	__u32 pd;
	__u32 cq;
};

#define VERBS_CLOSED	((struct verbs){ .fd = -1, .async_fd = -1 })

/* Leaves nothing open if it fails. */
int verbs_open(struct verbs *v, const char *dev);
/* Destroys all that is left. Harmless after a failed open or a close. */
void verbs_close(struct verbs *v);

/* Returns the AH. A multicast @dst needs no neighbour. */
int verbs_create_ah(const struct verbs *v, int sgid_index, const char *dst);
int verbs_destroy_ah(const struct verbs *v, int ah);

/* Returns the QP. @qpn may be NULL. */
int verbs_create_qp(const struct verbs *v, enum ib_uverbs_qp_type type,
		    __u32 *qpn);
int verbs_destroy_qp(const struct verbs *v, int qp);
int verbs_modify_qp(const struct verbs *v, int qp,
		    const struct ib_uverbs_modify_qp *attr);
/* Returns 1 while the send queue of a QP in QP_SQD drains, and then 0. */
int verbs_qp_draining(const struct verbs *v, int qp);

/* Take an RC QP one step, to any state but QP_RTR. */
int verbs_rc_set_state(const struct verbs *v, int qp, enum qp_state state);
/* Take an RC QP from QP_INIT to QP_RTR, which gives it its source GID. */
int verbs_rc_set_rtr(const struct verbs *v, int qp, int sgid_index,
		     const char *dst, __u32 dest_qpn);
/* Give an RC QP in QP_SQD another path. */
int verbs_rc_set_path(const struct verbs *v, int qp, int sgid_index,
		      const char *dst);

#endif
