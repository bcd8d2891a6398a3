/* A shared library that is no plugin. */
const int hollow = 1;
