# The tests have a database of their own: that of DATABASE_URL, with _test after its name.
development:
  url: <%= ENV.fetch("DATABASE_URL") %>
test:
  url: <%= ENV.fetch("DATABASE_URL").sub(/(?=\?|\z)/, "_test") %>
production:
  url: <%= ENV.fetch("DATABASE_URL") %>
