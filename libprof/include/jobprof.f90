! jobprof: mark regions of a program. Link with -ljobprof; jobprof.h has the contracts.
! Trailing blanks of a name do not count.
!
! The module has no code. With another compiler than the one that built jobprof, compile this file.
module jobprof
  use, intrinsic :: iso_fortran_env, only: int32, int64, real32, real64
  implicit none
  private :: int32, int64, real32, real64

  interface
    subroutine jobprof_begin(name)
      character(len=*), intent(in) :: name
    end subroutine

    subroutine jobprof_end(name)
      character(len=*), intent(in) :: name
    end subroutine

    subroutine jobprof_loop_begin(loop)
      character(len=*), intent(in) :: loop
    end subroutine

    subroutine jobprof_loop_end(loop)
      character(len=*), intent(in) :: loop
    end subroutine

    subroutine jobprof_iteration_end(loop)
      character(len=*), intent(in) :: loop
    end subroutine

    subroutine jobprof_work(flops, bytes)
      double precision, intent(in) :: flops, bytes
    end subroutine

    subroutine jobprof_pause()
    end subroutine

    subroutine jobprof_resume()
    end subroutine
  end interface

  interface jobprof_iteration_begin
    subroutine jobprof_iteration_begin(loop, index)
      import :: int32
      character(len=*), intent(in) :: loop
      integer(int32), intent(in) :: index
    end subroutine

    subroutine jobprof_iteration_begin_int64(loop, index)
      import :: int64
      character(len=*), intent(in) :: loop
      integer(int64), intent(in) :: index
    end subroutine
  end interface

  interface jobprof_set
    subroutine jobprof_set(key, value)
      character(len=*), intent(in) :: key, value
    end subroutine

    subroutine jobprof_set_int32(key, value)
      import :: int32
      character(len=*), intent(in) :: key
      integer(int32), intent(in) :: value
    end subroutine

    subroutine jobprof_set_int64(key, value)
      import :: int64
      character(len=*), intent(in) :: key
      integer(int64), intent(in) :: value
    end subroutine

    subroutine jobprof_set_real32(key, value)
      import :: real32
      character(len=*), intent(in) :: key
      real(real32), intent(in) :: value
    end subroutine

    subroutine jobprof_set_real64(key, value)
      import :: real64
      character(len=*), intent(in) :: key
      real(real64), intent(in) :: value
    end subroutine
  end interface
end module
