/* The release that these sources build. */
#ifndef BASE_VERSION_H
#define BASE_VERSION_H

#define PAIDONCE_VERSION "1.1.0"

#endif
