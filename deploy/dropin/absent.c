/* Debian has no static Kerberos or LDAP. In the drop-in, these stand in for what libpq calls of
 * them, and fail, so that it goes on without. */
#include <stddef.h>

enum { GSS_S_UNAVAILABLE = 16 << 16 };

const void *GSS_C_NT_HOSTBASED_SERVICE;

#define FAILING(type, name, result)                                                                \
    type name(void);                                                                               \
    type name(void) {                                                                              \
        return result;                                                                             \
    }
#define GSS(name) FAILING(unsigned, gss_##name, GSS_S_UNAVAILABLE)
/* No other is reached once ldap_init has failed. */
#define LDAP(name) FAILING(void *, ldap_##name, NULL)

/* clang-format off */
GSS(acquire_cred) GSS(delete_sec_context) GSS(display_status) GSS(import_name) GSS(init_sec_context)
GSS(release_buffer) GSS(release_cred) GSS(release_name) GSS(unwrap) GSS(wrap) GSS(wrap_size_limit)
LDAP(init) LDAP(count_entries) LDAP(err2string) LDAP(first_entry) LDAP(get_values_len) LDAP(msgfree)
LDAP(result) LDAP(search_st) LDAP(set_option) LDAP(simple_bind) LDAP(unbind) LDAP(value_free_len)
