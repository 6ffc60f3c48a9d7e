/* SPDX-License-Identifier: BSD-3-Clause */
/* Asynchronous events. */
#include "engine/background.h"
#include "rvt_driver.h"

void rvt_port_event(struct rvt_device *device, enum ibv_event_type type)
{
	struct rvt_context *context;

	rvt_lock(&device->contexts_lock);
	LIST_FOREACH(context, &device->contexts, link)
		rvt_event_raise(&context->events, &context->port_events, type);
	rvt_unlock(&device->contexts_lock);
}

void rvt_port_set_state(struct rvt_device *device, enum ibv_port_state state)
{
	bool was_active = atomic_exchange(&device->port.state, state) == IBV_PORT_ACTIVE;

	if (device->stats)
		device->stats->port_state = state;
	if (was_active != (state == IBV_PORT_ACTIVE))
		rvt_port_event(device, was_active ? IBV_EVENT_PORT_ERR : IBV_EVENT_PORT_ACTIVE);
}

void rvt_device_fatal(struct rvt_device *device)
{
	if (atomic_exchange(&device->fatal, true))
		return;
	rvt_port_event(device, IBV_EVENT_DEVICE_FATAL);
	/* The caller may be a driver's own thread, which is there before these and after them. */
	rvt_lock(&device->contexts_lock);
	for (unsigned int i = 0; device->engine && i < device->engine_count; i++)
		if (device->engine[i].background)
			rvt_background_wake(device->engine[i].background, 0);
	rvt_unlock(&device->contexts_lock);
}

void rvt_qp_event(struct rvt_qp *qp, enum ibv_event_type type)
{
	rvt_event_raise(&rvt_context_of(qp->ibv.context)->events, &qp->events, type);
}

void rvt_srq_event(struct rvt_srq *srq, enum ibv_event_type type)
{
	if (type == IBV_EVENT_SRQ_LIMIT_REACHED)
		srq->limit = 0;
	rvt_event_raise(&rvt_context_of(srq->ibv.context)->events, &srq->events, type);
}

void rvt_cq_overrun(struct rvt_cq *cq)
{
	if (!atomic_exchange(&cq->overrun, true))
		rvt_event_raise(&rvt_context_of(cq->ibv.context)->events, &cq->events,
				IBV_EVENT_CQ_ERR);
	rvt_cq_notify(cq, true);
}

int rvt_get_async_event(struct ibv_context *context, struct ibv_async_event *event)
{
	void *object;
	uint8_t type;
	int err;

	RVT_REQUIRE(context, event);
	err = rvt_event_get(&rvt_context_of(context)->events, &object, &type);
	if (err)
		return err;
	*event = (struct ibv_async_event){.element.qp = object, .event_type = type};
	if (!object)
		event->element.port_num = RVT_PORT;
	return 0;
}

static void acknowledge(struct ibv_context *context, struct rvt_event_source *source)
{
	rvt_event_ack(&rvt_context_of(context)->events, source, 1);
}

void rvt_ack_async_event(struct ibv_async_event *event)
{
	if (!event)
		return;
	switch (event->event_type) {
	case IBV_EVENT_CQ_ERR:
		acknowledge(event->element.cq->context, &rvt_cq_of(event->element.cq)->events);
		break;
	case IBV_EVENT_QP_FATAL ... IBV_EVENT_PATH_MIG_ERR:
	case IBV_EVENT_QP_LAST_WQE_REACHED:
		acknowledge(event->element.qp->context, &rvt_qp_of(event->element.qp)->events);
		break;
	case IBV_EVENT_SRQ_ERR:
	case IBV_EVENT_SRQ_LIMIT_REACHED:
		acknowledge(event->element.srq->context, &rvt_srq_of(event->element.srq)->events);
		break;
	default: /* nothing waits for an event of the port */
		break;
	}
}
