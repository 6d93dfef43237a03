! Every procedure of the module, with names that are padded.
program marked
  use jobprof
  use, intrinsic :: iso_fortran_env, only: int64, real64
  implicit none
  character(len=40) :: padded = "solve"
  integer :: step

  call jobprof_set("mesh", padded)
  call jobprof_set("cells", 4096)
  call jobprof_set("bytes", 5000000000_int64)
  call jobprof_set("dt", 0.25)
  call jobprof_set("tolerance", 1e-9_real64)
  call jobprof_begin("main")
  call jobprof_loop_begin("steps")
  do step = 1, 3
    call jobprof_iteration_begin("steps", step)
    call jobprof_begin(padded)
    call jobprof_end("solve")
    call jobprof_iteration_end("steps")
  end do
  call jobprof_iteration_begin("steps", 4_int64)
  call jobprof_loop_end("steps")
  call jobprof_pause()
  call jobprof_begin("paused")
  call jobprof_end("paused")
  call jobprof_resume()
  call jobprof_end("main")
end program
