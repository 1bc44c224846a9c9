#include "convert/import/log/forms.h"

#include "base/memory.h"

const char *const log_program_names[] = {
	[LOG_CLOUD_INIT] = "cloud-init", [LOG_WAAGENT] = "waagent", [LOG_DMESG] = "dmesg", [LOG_LOGCAT] = "logcat"};

#define TIME_OF_DAY "%H:%M:%S{.%f|,%f|}"
#define ISO_TIME "%Y-%m-%dT" TIME_OF_DAY "%z"
#define SYSLOG_TIME "{%b %d " TIME_OF_DAY "|" ISO_TIME "}"
#define WAAGENT_TIME "{%Y/%m/%d " TIME_OF_DAY "|" ISO_TIME "}"
/* From dmesg --raw and --decode. */
#define DMESG_LEVEL "{<%N>|%F_:%L_: |}"
/* From dmesg --show-delta. */
#define DMESG_DELTA "{ <_%w>|}"
/* From a kernel with CONFIG_PRINTK_CALLER. */
#define DMESG_CALLER "{_[_T%T]|_[_C%C]|}"
/* Plain, or with the modifiers year, zone, usec, nsec, epoch and monotonic. */
#define LOGCAT_TIME "{{%Y-|}%m-%d %H:%M:%S.%f{ %z|}|_%s.%f}"
/* The first word is from the modifier uid. */
#define LOGCAT_PROCESS "({_%w:|}_%P):"

static const struct log_form forms[] = {
	/* 2019-05-09 20:02:38,599 - util.py[DEBUG]: */
	{LOG_CLOUD_INIT, CONTINUES_ALWAYS, "%Y-%m-%d " TIME_OF_DAY " - %g[%L]:"},
	/* May  9 20:02:38 host [CLOUDINIT] util.py[DEBUG]: */
	{LOG_CLOUD_INIT, CONTINUES_ALWAYS, SYSLOG_TIME " %w [CLOUDINIT] %g[%L]:"},
	/* May 09 20:02:38 cloud-init[412]: util.py[DEBUG]: */
	{LOG_CLOUD_INIT, CONTINUES_ALWAYS, SYSLOG_TIME " {%w |}cloud-init[%P]: {[CLOUDINIT] |}%g[%L]:"},

	/* 2021-03-30T19:45:33.793213Z INFO MonitorHandler ExtHandler */
	{LOG_WAAGENT, CONTINUES_ALWAYS, ISO_TIME " %L %n %R"},
	/* 2019/05/09 20:02:40.842999 INFO Daemon */
	{LOG_WAAGENT, CONTINUES_ALWAYS, WAAGENT_TIME " %L %R"},
	{LOG_WAAGENT, CONTINUES_ALWAYS, "%Y/%m/%d %H:%M:%S.%u %L"},
	/* The agent's extensions write to its log as they please. */
	{LOG_WAAGENT, CONTINUES_ALWAYS, WAAGENT_TIME " %L", .is_generic = true},
	{LOG_WAAGENT, CONTINUES_ALWAYS, WAAGENT_TIME, .is_generic = true},

	/* [    1.234567] */
	{LOG_DMESG, CONTINUES_IF_INDENTED, DMESG_LEVEL "[_%s.%u" DMESG_DELTA "]" DMESG_CALLER},
	/* 2019-05-09T20:02:30,444428+00:00 */
	{LOG_DMESG, CONTINUES_IF_INDENTED, DMESG_LEVEL "%Y-%m-%dT%H:%M:%S,%u%z" DMESG_CALLER},
	/* [Thu May  9 20:02:30 2019] */
	{LOG_DMESG, CONTINUES_IF_INDENTED, DMESG_LEVEL "[%w %b %d %H:%M:%S %Y" DMESG_DELTA "]" DMESG_CALLER},

	/* threadtime: 12-13 10:32:20.030   226   249 I Zygote  : */
	{LOG_LOGCAT, CONTINUES_NEVER, LOGCAT_TIME " {%P %T %l|%w %P %T %l} %g_:"},
	/* time: 12-13 10:32:20.030 I/Zygote  (  226): */
	{LOG_LOGCAT, CONTINUES_NEVER, LOGCAT_TIME " %l/%g_" LOGCAT_PROCESS},
	/* long: [ 12-13 10:32:20.030   226:  249 I/Zygote   ] */
	{LOG_LOGCAT, CONTINUES_ALWAYS, "[ " LOGCAT_TIME " {%P:_%T %l|%w:_%P:_%T %l}/%g ]"},
	/* brief: I/Zygote  (  226): */
	{LOG_LOGCAT, CONTINUES_NEVER, "%l/%g_" LOGCAT_PROCESS},
	{LOG_LOGCAT, CONTINUES_NEVER, "--------- {beginning of|switch to}", .is_divider = true},
};

const struct log_form *log_form_find(enum log_program program, struct bytes line, struct log_header *out)
{
	for (const struct log_form *form = forms; form < forms + ARRAY_LENGTH(forms); form++)
		if (form->program == program && log_pattern_match(form->pattern, line, out))
			return form;
	return NULL;
}
