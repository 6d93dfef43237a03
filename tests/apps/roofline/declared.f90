! Declares 3 GFLOP and 12 GB, in a region of 0.1 s.
program declared
  use jobprof
  use iso_c_binding
  implicit none
  interface
    subroutine usleep(microseconds) bind(c)
      import :: c_int
      integer(c_int), value :: microseconds
    end subroutine
  end interface

  call jobprof_begin("offload")
  call usleep(100000)
  call jobprof_work(1d9, 4d9)
  call jobprof_work(2d9, 8d9)
  call jobprof_end("offload")
end program
