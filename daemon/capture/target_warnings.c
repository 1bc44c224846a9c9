#include "capture/target_warnings.h"

#include "base/quantity.h"
#include "base/text.h"
#include "capture/processes/descendants.h"

#include <fnmatch.h>

enum { LISTED_MAX = 3 };

/* Tracepoints that mostly fire in an interrupt, a kernel thread or the idle task, and not in the task whose work they
 * are about. The kernel's formats do not say so. These are globs with ksh's @(a|b). */
static const char *const fired_elsewhere[] = {
	/* A device has finished a request. */
	"block:block_@(rq_complete|rq_error|rq_requeue|bio_complete|io_done)",
	"scsi:scsi_@(dispatch_cmd_done|dispatch_cmd_timeout|eh_wakeup)",
	"nvme:nvme_@(complete_rq|sq|async_event)",
	"libata:ata_qc_complete_*",
	"mmc:mmc_request_done",
	"dma_fence:dma_fence_signaled",
	"wbt:*",
	/* Interrupts, and timers that expire. */
	"@(irq|irq_vectors|nmi|timer_migration):*",
	"ipi:ipi_@(entry|exit)",
	"csd:csd_function_*",
	"timer:@(*timer_expire*|tick_stop|timer_base_idle)",
	"alarmtimer:alarmtimer_fired",
	/* Packets that arrive, and what follows from them or from a timeout. */
	"net:@(netif_receive_skb|netif_rx|napi_gro_)*",
	"@(napi|xdp):*",
	"tcp:tcp_@(probe|retransmit_*|receive_reset|send_reset|bad_csum|cong_state_set)",
	"sock:@(inet_sock_set_state|sock_rcvqueue_full|sk_data_ready)",
	"udp:udp_fail_queue_rcv_skb",
	"skb:kfree_skb",
	/* Work that is left to kernel threads. */
	"workqueue:workqueue_execute_*",
	"writeback:writeback_@(exec|start|written|wait|pages_written|queue_io)",
	"writeback:writeback_@(single_inode*|write_inode*|sb_inodes_requeue)",
	"writeback:wbc_writepage",
	"ext4:ext4_@(writepages|da_write_pages|da_write_folios)*",
	"jbd2:jbd2_@(*commit*|run_stats)",
	"vmscan:mm_vmscan_kswapd_*",
	"compaction:mm_compaction_kcompactd_*",
	"huge_memory:*",
	"ksm:ksm_@(start|stop)_scan",
	"rcu:*",
	/* The state of a processor or of the machine. */
	"power:@(cpu_idle*|cpu_frequency*|pstate_sample|suspend_resume|device_pm_callback_*)",
	"@(thermal|cpuhp|amd_cpu|mce|ras):*",
};

static bool fires_elsewhere(const char *name)
{
	for (size_t index = 0; index < ARRAY_LENGTH(fired_elsewhere); index++)
		if (!fnmatch(fired_elsewhere[index], name, FNM_EXTMATCH))
			return true;
	return false;
}

void target_warn_of_events(const struct capture_request *request, const capture_event_vector *events, size_t count,
			   const char *option, string_vector *out)
{
	AUTO_VECTOR byte_vector names = {0};
	size_t found = 0;

	for (size_t index = 0; request->target != TARGET_SYSTEM && index < count; index++)
		if (fires_elsewhere(events->items[index].name))
			text_append_listed(&names, events->items[index].name, found++, LISTED_MAX);
	if (found)
		vector_push(out, string_format("%s: %s mostly fire%s outside the task concerned, in an interrupt or a "
					       "kernel thread, so a target misses most of its own and gets some of "
					       "others'; capture the whole system, with --system",
					       option, text_terminate(&names), found == 1 ? "s" : ""));
}

void target_warn_of_descendants(const struct capture_request *request, string_vector *out)
{
	AUTO_VECTOR int_vector pids = {0};
	AUTO_VECTOR byte_vector list = {0};

	descendants_list(request, &pids);
	vector_for_each(pid, &pids) {
		AUTO_FREE char *number = string_format("%d", *pid);

		text_append_listed(&list, number, pid - pids.items, LISTED_MAX);
	}
	if (pids.count)
		vector_push(out, string_format("the target already has %s child process%s (%s), which %s not captured; "
					       "add --children",
					       count_text(pids.count).text, pids.count == 1 ? "" : "es",
					       text_terminate(&list), pids.count == 1 ? "is" : "are"));
}

void target_warn_of_filter(const struct expression *filter, const capture_event_vector *events, string_vector *out)
{
	vector_for_each(comparison, &filter->comparisons) {
		struct comparison equality = *comparison;
		bool is_captured = name_builtin(comparison->name) != BUILTIN_EVENT;

		equality.relation = RELATION_EQUAL;
		vector_for_each(event, events)
			is_captured |= comparison_holds_for_event(&equality, event->name);
		if (!is_captured)
			vector_push(out, string_format("--filter: the event '%s' is not among the --events",
						       comparison->text));
	}
}
