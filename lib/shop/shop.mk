EMBEDDED += known_shops
known_shops := $(sort $(wildcard lib/shop/known/*.ini))
