/* What lies in each address space: executables, libraries and drivers, the PDB files that merging has named for them,
 * and managed code. As with tasks, what was there before the trace is announced before all. */
#pragma once

#include "convert/decode/clr/clr_code.h"
#include "convert/import/etl/tasks.h"

/* All zeroes but the first four members is an empty one. */
struct etl_images {
	const struct trace *trace;
	struct pool *pool;
	const struct etl_tasks *tasks;
	uint64_t kernel_start; /* the lowest of its addresses */
	struct intern_table managed_pids;
	MAP(struct image_place) places;
	VECTOR(struct pdb_sighting) pdbs;
	MAP(uint32_t) modules; /* for each PDB file */
	VECTOR(struct volume) volumes;
	struct clr_code managed; /* by the recorder's own clock */
	struct method_finder finder;
	uint32_t managed_module;
};

static inline bool etl_role_is_of_image(enum etl_role role)
{
	return role >= ETL_IMAGE_START && role <= ETL_VOLUME;
}

/* Says whether the record has what it must. etl_images_finish() ends the first pass. */
bool etl_images_survey(struct etl_images *images, enum etl_role role, struct etl_fields fields,
		       const struct etl_record *record);
void etl_images_finish(struct etl_images *images);
void etl_images_announce(struct etl_images *images, struct stage *sink);
/* For a process that has just started. */
void etl_images_start_process(struct etl_images *images, int32_t pid, int64_t time_ns, struct stage *sink);
/* For ETL_IMAGE_START, ETL_IMAGE_END and ETL_IMAGE_FOUND. */
void etl_images_apply(struct etl_images *images, enum etl_role role, struct etl_fields fields, int64_t ticks,
		      int64_t time_ns, struct stage *sink);
void etl_images_free(struct etl_images *images);
