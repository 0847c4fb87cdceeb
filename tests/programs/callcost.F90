! The "self" loop of callcost.c, through the Fortran bindings: callcost self ITERATIONS.
program callcost
  use mpi
  implicit none
  character(len=20) :: argument
  integer :: iterations, i, request, error
  double precision :: start, outgoing(1) = 0
  double precision, asynchronous :: incoming(1)

  call get_command_argument(2, argument)
  read (argument, *) iterations
  call MPI_Init(error)
  start = MPI_Wtime()
  do i = 1, iterations
    call MPI_Irecv(incoming, 1, MPI_DOUBLE_PRECISION, 0, 0, MPI_COMM_WORLD, request, error)
    call MPI_Send(outgoing, 1, MPI_DOUBLE_PRECISION, 0, 0, MPI_COMM_WORLD, error)
    call MPI_Wait(request, MPI_STATUS_IGNORE, error)
  end do
  print '(i0,1x,f12.6)', 3 * iterations, MPI_Wtime() - start
  call MPI_Finalize(error)
end program
