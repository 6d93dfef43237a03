! A parallel region in a module's procedure.
module waves
  implicit none
contains
  subroutine advance(total)
    integer, intent(out) :: total
    integer :: i
    total = 0
    !$omp parallel do reduction(+:total) num_threads(2)
    do i = 1, 10
      total = total + i
    end do
  end subroutine
end module

program main
  use waves
  implicit none
  integer :: total
  call advance(total)
  print *, total
end program
