/* Built twice: as an MPI of no known interface, and as a program that must still reach it. */
int MPI_Init(int *argc, char ***argv);

#ifdef LIBRARY
int MPI_Init(int *argc, char ***argv)
{
    return argc && argv ? 41 + *argc : 0;
}

int MPI_Comm_rank(int comm, int *rank)
{
    return *rank = comm;
}
#else
int main(int argc, char **argv)
{
    return MPI_Init(&argc, &argv);
}
#endif
