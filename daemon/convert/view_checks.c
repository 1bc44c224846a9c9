#include "convert/view_checks.h"

static struct error *check_weight(const struct view *view, const struct table_kind *kind, struct purpose purpose)
{
	if (view->counts)
		return error_usage("--weight adds up a field, and --counts counts records; leave one out");
	if (kind && kind->columns && !view->group_by.count)
		return error_usage("--weight adds up rows, and this table lists them; add --group-by");
	if (purpose.is_weighed || (kind && (kind->columns || kind->sums_field_weight)))
		return NULL;
	return error_usage("--weight is for top, tree, annotate, diff and profiles, and for the tables of system calls "
			   "and of groups; to list the largest values, use 'tracectl events --sort %s'",
			   view->weight);
}

static struct error *check_sorting(const struct view *view, const struct table_kind *kind, struct purpose purpose)
{
	if (view->follow && (view->sort || view->span.count))
		return error_usage("--follow shows each record as it comes, so it cannot go with %s",
				   view->sort ? "--sort" : "--span");
	if (view->reverse && !view->sort)
		return error_usage("--reverse turns the order of --sort around; add that, as in --sort time_ns");
	return view->sort && (kind || purpose.is_weighed) ? error_usage("--sort FIELD is for lists of events") : NULL;
}

struct error *view_checks_run(const struct job *job, const struct table_kind *kind, struct purpose purpose)
{
	const json_t *parameters = message_parameters(&job->message);
	const struct view *view = &job->view;

	json_for_each(output, json_object_get(parameters, "outputs"))
		TRY(view_check_format(json_object_get(parameters, "view"), json_get_string(output, "format", "")));
	if (view->weight)
		TRY(check_weight(view, kind, purpose));
	if (kind && kind->follows_from && view->span.count)
		return error_usage("the table %s is made from events of its own, so it cannot go with --span; use "
				   "'tracectl top' or 'tracectl events'",
				   view->table);
	if (kind && kind->columns && (view->focus.count || view->ignore.count))
		return error_usage("the rows of the table %s have no stacks for --focus or --ignore; select them with "
				   "--where",
				   view->table);
	return check_sorting(view, kind, purpose);
}
