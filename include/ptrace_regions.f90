! Named regions for ptrace-run, in Fortran. Compile this file with the program; it does nothing untraced.
!
!     use ptrace_regions
!     call ptrace_region_begin("assemble")
!     call ptrace_region_end()
module ptrace_regions
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: ptrace_region_begin, ptrace_region_end

  abstract interface
    subroutine begin_function(name, length) bind(c)
      import :: c_char, c_size_t
      character(kind=c_char), intent(in) :: name(*)
      integer(c_size_t), value :: length
    end subroutine
    subroutine end_function() bind(c)
    end subroutine
  end interface

  interface
    type(c_funptr) function dlsym(library, symbol) bind(c, name="dlsym")
      import :: c_char, c_funptr, c_ptr
      type(c_ptr), value :: library
      character(kind=c_char), intent(in) :: symbol(*)
    end function
  end interface

  ! Each thread looks for the tracer once.
  logical, save :: has_looked = .false.
  type(c_funptr), save :: begin_address = c_null_funptr, end_address = c_null_funptr
  !$omp threadprivate(has_looked, begin_address, end_address)

contains

  subroutine ptrace_region_begin(name)
    character(*), intent(in) :: name
    procedure(begin_function), pointer :: begin_region
    if (.not. has_looked) then
      begin_address = dlsym(c_null_ptr, "ptrace_run_region_begin" // c_null_char)
      end_address = dlsym(c_null_ptr, "ptrace_run_region_end" // c_null_char)
      has_looked = .true.
    end if
    if (.not. c_associated(begin_address)) return
    call c_f_procpointer(begin_address, begin_region)
    call begin_region(name, len_trim(name, c_size_t))
  end subroutine

  subroutine ptrace_region_end()
    procedure(end_function), pointer :: end_region
    if (.not. c_associated(end_address)) return
    call c_f_procpointer(end_address, end_region)
    call end_region()
  end subroutine
end module
