from shop.money import round_cents

RATES = {"DE": 0.19, "FR": 0.20}


def tax_rate(country):
    return RATES.get(country, 0)


def add_tax(amount, country):
    return round_cents(amount * (1 + tax_rate(country)))
