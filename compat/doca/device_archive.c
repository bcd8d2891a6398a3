/* Every device call is inline, but programs link this archive all the same. */
const char doca_gpunetio_device_archive[] = "Sidewire";
