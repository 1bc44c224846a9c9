/* For a build without libbabeltrace2. */
#include "convert/import/archive/ctf.h"

void ctf_load_plugins(void)
{
}

void ctf_do_without_plugins(void (*on_need)(void))
{
}

struct error *ctf_open(struct members *members, struct source *source, struct ctf **out)
{
	vector_for_each(member, &members->list)
		if (member_is_ctf_metadata(member))
			return error_new("this tracectl was built without libbabeltrace2");
	return NULL;
}

struct error *ctf_run_until(struct ctf *ctf, int64_t time_ns, struct stage *sink)
{
	return NULL;
}

void ctf_free(struct ctf *ctf)
{
}
