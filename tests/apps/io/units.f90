! Formatted, unformatted and direct units.
program units
  implicit none
  integer :: i
  real(8) :: field(50000) = 1

  call execute_command_line('mkdir data')
  open (10, file='data/text')
  open (11, file='data/binary', form='unformatted')
  open (12, file='data/direct', access='direct', recl=800)
  do i = 1, 20
    write (10, *) field(1:200)
    write (11) field
    write (12, rec=21 - i) field(1:100)
  end do
  rewind (11)
  read (11) field
end program
