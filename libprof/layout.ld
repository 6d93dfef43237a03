/* The order of things in the preloaded library. It affects only what the library costs.
 *
 * A page fault in code maps the 64 KiB around it. So what every process runs lies together, next to
 * the loader's tables. To see what is missing here:
 *
 *   jobprof run -- perf record -e page-faults -c 1 -d /bin/true
 *   perf script -F addr,ip,sym,dso */
SECTIONS
{
  .rodata.start : {
    *(.rodata*.str1.* .rodata.cst* .rodata.known* .rodata.names*) */io/*.o(.rodata*)
  }

  .text.start : {
    /* Any process. */
    */preload.c.o(.text*) */imports/libraries.c.o(.text*) *libc_parts.a:*(.text*)
    *(.text.startup* .text.apptainer_start_anew .text.at_exit .text.binding_scan .text.book_start
      .text.container_answer_trial .text.copy_of_list .text.count_object .text.defines .text.elf_*
      .text.ending_watch .text.examine_new_object .text.filter_admits .text.find
      .text.find_arguments .text.find_original .text.find_rank .text.find_spawn
      .text.*_find_original .text.*_find_originals .text.flush .text.getenv .text.has_tag
      .text.imports_bypass_program .text.inode_read .text.look_at .text.look_in
      .text.looks_before_exit .text.looks_note_birth .text.modules_notice_load
      .text.namesakes_give_back .text.next_find .text.next_open_libc .text.node_time_* .text.take_integer .text.note_own_ending*
      .text.note_taken_variable* .text.objects_loaded .text.open_first_object .text.open_listed
      .text.options_* .text.process_is_callers .text.process_start* .text.python_imports_notice_load
      .text.raw_fork_is_made_by .text.read_counts .text.read_settings .text.role_may_record
      .text.shield_* .text.start .text.streams_follow .text.syscall .text.unseen_start
      .text.variable_in)
    /* A short child that reads or writes a file. */
    */io/book.c.o(.text*) */io/commons.c.o(.text*) */io/descriptors.c.o(.text*)
    */io/transfers.c.o(.text*) */io/visit.c.o(.text*)
    *(.text.append .text.call_on .text.cease_to_hold .text.close .text.copy_text .text.dispatch
      .text.fstat .text.hash_text .text.io_close .text.io_descriptor_of .text.io_on_descriptor
      .text.io_open .text.journal_path .text.look_up .text.name_anew .text.open
      .text.opens_for_writing .text.path_is_special .text.path_join .text.path_length
      .text.path_of_* .text.peek_works .text.process_*lock .text.read .text.settle_slowly
      .text.shelves_lock .text.unseen_rank_pid .text.write)
  }
}
INSERT BEFORE .text;

/* These join the core's variables, in the one page that every start-up writes to. */
SECTIONS
{
  .bss.start : {
    *(.bss.monotonic_shift_ns .bss.node_time)
    *(.bss.io_state .bss.lacks_statx* .bss.mpi_filter .bss.trace_header)
    */io/streams.c.o(.bss.has_tried) */split/source.c.o(.bss.is_done*)
    */imports/*.o(.bss.is_found .bss.loads_seen* .bss.start .bss.real_dlopen)
  }
}
INSERT BEFORE .bss;
