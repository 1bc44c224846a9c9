/* Slices as Speedscope's evented profiles: one for each track, and more where its slices overlap. */
#pragma once

#include "convert/export/exporter.h"

/* All zeroes is an empty one. */
struct evented {
	uint32_t schema;
	struct intern_table track_keys;
	VECTOR(struct evented_slice) slices;
	VECTOR(struct lane) lanes;
};

/* A profile: slices of one track, each of which lies inside another or apart from it. */
struct lane {
	uint32_t track, task, name; /* the last is the track's, as a string */
	uint32_t number;	    /* among its track's lanes */
	int64_t start_ns, end_ns;
	uint64_t weight;
	id_vector slices;
};

void evented_add(struct evented *evented, const struct stream *stream, const struct event *event, uint32_t frame);
/* Makes the lanes: the threads' own, and then those of named tracks, each with the heaviest first. */
void evented_arrange(struct evented *evented);
/* The members of its profile that follow the name. */
void evented_write(const struct evented *evented, const struct lane *lane, struct output *output);
void evented_free(struct evented *evented);
