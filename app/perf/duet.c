/* SPDX-License-Identifier: BSD-3-Clause */
#include "duet.h"

#include <stdlib.h>

static void close_ends(void *arg)
{
	struct duet *duet = arg;

	for (int role = FOLLOWER; role >= LEADER; role--)
		if (duet->end[role])
			duet->end[role]->contender.ops->close(&duet->end[role]->contender);
}

void duet_open(struct duet *duet, int argc, char **argv)
{
	options_parse(&duet->options, argc, argv);
	duet->options.one_process = true;
	layout_plan(&duet->layout, &duet->options);
	on_quit(close_ends, duet);
	for (enum role role = LEADER; role < ROLES; role++)
		duet->end[role] = (struct verbs *)verbs_open(
			&(struct site){role, duet->layout.end[role].spec, duet->layout.wire});
	duet->end[LEADER]->contender.round_trips = &duet->round_trips;
	pin_to_cpu(duet->layout.end[LEADER].cpu);
	while (!duet->limits.mtu) {
		duet->limits = (struct limits){MAX_MTU, MAX_SIZE};
		for (enum role role = LEADER; role < ROLES; role++)
			duet->end[role]->contender.ops->limit(&duet->end[role]->contender,
							      &duet->limits);
	}
}

void duet_connect(struct duet *duet, const struct job *job)
{
	const struct contender_ops *ops = duet->end[LEADER]->contender.ops;
	struct blob address[ROLES];

	for (enum role role = LEADER; role < ROLES; role++)
		address[role] = ops->prepare(&duet->end[role]->contender, job);
	for (enum role role = LEADER; role < ROLES; role++)
		ops->connect(&duet->end[role]->contender, address[!role]);
	free(address[LEADER].data);
	free(address[FOLLOWER].data);
}

void duet_run(struct duet *duet, uint64_t count)
{
	struct contender *leader = &duet->end[LEADER]->contender;
	struct contender *follower = &duet->end[FOLLOWER]->contender;

	follower->ops->begin(follower, count);
	leader->ops->begin(leader, count);
	while (!leader->done || !follower->done || follower->ops->awaited(follower)) {
		follower->step(follower);
		leader->step(leader);
	}
}

void duet_release(struct duet *duet)
{
	for (enum role role = LEADER; role < ROLES; role++)
		duet->end[role]->contender.ops->release(&duet->end[role]->contender);
}
