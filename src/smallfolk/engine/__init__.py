"""llama.cpp in a child process, and the scheduler that keeps it from reading anything twice."""
