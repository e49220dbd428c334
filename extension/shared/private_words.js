// What shops call their cart, checkout and account pages, in addresses and headings.
// Case, accents, hyphens and spaces do not matter.

/** Private where they stand alone: `/basket` is, and `/wicker-basket` is a product. */
export const PRIVATE_NAMES = `
  cart carts basket bag trolley shoppingcart shoppingbag shoppingbasket minicart viewcart addtocart onepage
  account accounts profile user users customer customers member members membership password auth oauth sso
  authentication identity register registration signup signon logon signout order orders purchase purchases
  payment payments pay billing invoice invoices receipt address addresses addressbook wishlist wishlists
  favorites favourites returns subscriptions thankyou confirmation myebay

  warenkorb einkaufswagen kasse kassa bestellung bestellungen bestellen konto kundenkonto anmelden anmeldung
  registrieren zahlung bezahlen merkzettel wunschliste
  panier commande commandes caisse paiement compte connexion identification inscription espaceclient
  carrito carro cesta bolsa pago pagar pedido pedidos cuenta compra compras iniciarsesion acceso registro perfil
  carrinho sacola pagamento conta entrar cadastro encomenda encomendas cliente
  carrello cassa ordine ordini accedi accesso registrati profilo areapersonale
  winkelwagen winkelwagentje winkelmand winkelmandje afrekenen bestelling bestellingen inloggen betalen
  varukorg kundvagn kassan loggain minasidor handlekurv handlevogn logginn minside kurv indkøbskurv logind
  ostoskori tili kirjaudu tilaus tilaukset
  koszyk kasa zamówienie zamówienia logowanie płatność platnosc košík pokladna objednávka objednávky účet přihlášení
  kosár pénztár fiók fiókom bejelentkezés rendelés coș cosul comandă comenzi cont contul autentificare
  sepet sepetim ödeme hesap hesabım hesabim giriş sipariş siparişlerim üyelik
  корзина заказ заказы оплата кабинет профиль вход аккаунт korzina zakaz kabinet lk personal кошик замовлення кабінет
  καλάθι ταμείο λογαριασμός παραγγελία σύνδεση
  keranjang pembayaran akun pesanan masuk giohang thanhtoan taikhoan donhang dangnhap giỏhàng đơnhàng đăngnhập
  ตะกร้า ตะกร้าสินค้า ชำระเงิน บัญชี บัญชีของฉัน เข้าสู่ระบบ कार्ट खाता भुगतान
  سلة السلة سلةالتسوق الدفع حساب حسابي الطلبات تسجيلالدخول סל סלקניות עגלה קופה תשלום חשבון החשבוןשלי
  购物车 购物袋 结算 结账 订单 我的订单 确认订单 支付 账户 帐户 我的账户 个人中心 会员中心 登录 注册 passport
  購物車 結帳 訂單 我的訂單 帳戶 我的帳戶 會員中心 登入
  カート ショッピングカート 買い物かご レジ 注文 注文履歴 購入手続き マイページ アカウント ログイン
  장바구니 주문 주문서 주문내역 결제 마이페이지 로그인 회원가입
`;

/** Private wherever they stand among other words. */
export const ALWAYS_PRIVATE = "checkout checkouts login logout signin myaccount youraccount mypage warenkorb";

/** Words that leave a private name private: `my-account`, `order-history`, `finalizar-compra`. */
export const FILLERS = `
  my your the view show edit manage add to shopping guest quick secure page step index home info overview summary
  details detail history status list received complete success review tracking track settings reset forgot lost create
  new shipping delivery center centre area v
  mein meine ihr ihre dein zur mon ma mes votre vos mi mis tu su de finalizar tramitar meu minha meus il mio miei tuo
  mijn uw je min mitt mit din oma moje moj twoj muj meu моя мои мой ваша ваш личный оформление заказа
`;
