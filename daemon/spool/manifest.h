/* A session's manifest: the object that `tracectl list --json` prints for it, with the format version and the owner. */
#pragma once

#include "base/error.h"
#include "base/json.h"

#define MANIFEST_NAME "manifest.json"

json_t *manifest_new(const char *name, uint32_t owner_uid, int64_t start_unix_ns);
struct error *manifest_parse(struct bytes text, json_t **out);
struct error *manifest_load(int session_folder, json_t **out);
struct error *manifest_save(int session_folder, const json_t *manifest);
/* Sets counts, size and duration from the segments, for a session whose daemon died before it could. */
struct error *manifest_recount(int session_folder, json_t *manifest);
