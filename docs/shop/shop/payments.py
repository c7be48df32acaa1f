from shop.money import round_cents
from shop.orders import order_total


class Payment:
    fee = 0


class CardPayment(Payment):
    fee = 0.02


def amount_due(products, country, payment):
    return round_cents(order_total(products, country) * (1 + payment.fee))
