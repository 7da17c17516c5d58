"""From a request to a judged run, and the runs that continue one."""
