/* The release that these sources build. */
#ifndef BASE_VERSION_H
#define BASE_VERSION_H

#define PAIDONCE_VERSION "2.0.0"

#endif
