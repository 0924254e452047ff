"""What else people and programs call the time zones."""

# Browsers and Node still report these, and many systems no longer install them.
RENAMED = {
    "Africa/Asmera": "Africa/Asmara",
    **{
        f"America/{city}": f"America/Argentina/{city}"
        for city in ("Buenos_Aires", "Catamarca", "Cordoba", "Jujuy", "Mendoza")
    },
    "America/Coral_Harbour": "America/Atikokan",
    "America/Godthab": "America/Nuuk",
    "America/Indianapolis": "America/Indiana/Indianapolis",
    "America/Louisville": "America/Kentucky/Louisville",
    "Asia/Calcutta": "Asia/Kolkata",
    "Asia/Katmandu": "Asia/Kathmandu",
    "Asia/Rangoon": "Asia/Yangon",
    "Asia/Saigon": "Asia/Ho_Chi_Minh",
    "Atlantic/Faeroe": "Atlantic/Faroe",
    "Europe/Kiev": "Europe/Kyiv",
    "Pacific/Enderbury": "Pacific/Kanton",
    "Pacific/Ponape": "Pacific/Pohnpei",
    "Pacific/Truk": "Pacific/Chuuk",
    "US/Alaska": "America/Anchorage",
    "US/Arizona": "America/Phoenix",
    "US/Central": "America/Chicago",
    "US/Eastern": "America/New_York",
    "US/Hawaii": "Pacific/Honolulu",
    "US/Mountain": "America/Denver",
    "US/Pacific": "America/Los_Angeles",
}

_CITIES = {
    "Africa": "Cairo Johannesburg Lagos Nairobi",
    "America": "Bogota Chicago Denver Los_Angeles Mexico_City New_York Sao_Paulo Toronto Vancouver",
    "Asia": "Bangkok Dubai Hong_Kong Jakarta Manila Seoul Shanghai Singapore Taipei Tokyo",
    "Australia": "Brisbane Melbourne Perth Sydney",
    "Europe": (
        "Amsterdam Athens Berlin Brussels Copenhagen Dublin Helsinki Istanbul Kyiv Lisbon London"
        " Madrid Moscow Oslo Paris Prague Rome Stockholm Vienna Warsaw Zurich"
    ),
    "Pacific": "Auckland Honolulu",
}
_ALSO_CALLED = {
    "America/Chicago": "central, ct, cst, cdt, texas",
    "America/Denver": "mountain, mt, mst, mdt",
    "America/Los_Angeles": (
        "pacific, pt, pst, pdt, la, sf, san francisco, seattle, california, west coast"
    ),
    "America/New_York": "eastern, et, est, edt, ny, nyc, boston, east coast",
    "Asia/Kolkata": "india, indian, ist, delhi, mumbai, bangalore",
    "Asia/Shanghai": "china, beijing",
    "Asia/Tokyo": "japan, jst",
    "Australia/Sydney": "aest, aedt",
    "Europe/Berlin": "germany, german, central european, cet, cest",
    "Europe/London": "uk, british, bst",
    "Pacific/Auckland": "nz, new zealand",
    "UTC": "zulu",
}
# The zone that a person most likely means. That is good enough for a hint, and not for a timer.
SPOKEN = {
    **{
        city.lower().replace("_", " "): f"{area}/{city}"
        for area, cities in _CITIES.items()
        for city in cities.split()
    },
    **{word: zone for zone, words in _ALSO_CALLED.items() for word in words.split(", ")},
}
