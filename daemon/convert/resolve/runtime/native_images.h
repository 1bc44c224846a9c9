/* Names for .NET's precompiled assemblies. perfinfo-PID.map lists those that a process has loaded, each with a GUID,
 * and NAME.{GUID}.map has its methods by their distance from where it was loaded. All zeroes is an empty one. */
#pragma once

#include "convert/resolve/runtime/jit.h"

struct native_images {
	MAP(struct image_load) loads; /* a pid and a path */
	VECTOR(range_map) maps;	      /* for each of the trace's symbol files */
};

struct image_query {
	int32_t pid;
	uint32_t path; /* a string */
	uint64_t address, file_offset;
	const struct jit *jit; /* the process's */
};

/* The method's name as the id of a string, or 0. */
uint32_t native_images_find(struct native_images *images, const struct naming *naming, struct image_query query);
void native_images_free(struct native_images *images);
