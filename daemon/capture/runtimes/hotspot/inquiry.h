/* Puts a batch of questions about one JVM to the inspector. This runs in the inspector's thread, and may block. */
#pragma once

#include "base/user.h"
#include "capture/runtimes/hotspot/questions.h"
#include "capture/runtimes/inspector.h"
#include "spool/record.h"

/* The descriptors are -1 until the first inquiry opens them. */
struct jvm_access {
	const struct user *owner;
	int64_t serial;
	struct change_record mapping; /* of libjvm.so */
	char *path;
	int library, memory;
};

struct inquiry {
	struct jvm_access *access;
	question_vector questions;
	const char *sleepers; /* whose frames to list: "all", "moved", or NULL for nobody's */
	/* The results, as docs/guides/java.md specifies them. There may be fewer answers than questions. */
	json_t *answers, *frames;
	bool has_ended;
};

struct error *inquiry_run(struct inquiry *inquiry, struct inspector *inspector);
void inquiry_free(struct inquiry *inquiry);
void jvm_access_close(struct jvm_access *access);
