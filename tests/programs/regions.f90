! Named regions from Fortran.
program regions
  use ptrace_regions
  implicit none
  character(16) :: padded = "inner"
  integer :: step
  call ptrace_region_begin("outer")
  do step = 1, 3
    call ptrace_region_begin(padded)
    call ptrace_region_end()
  end do
  call ptrace_region_end()
end program
