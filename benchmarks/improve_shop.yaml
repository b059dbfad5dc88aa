# A second model-written suite for improve_gain.py, in the layout of improve_desk.yaml.
# Its spoilt descriptions are vague, or left over from what the tool once did.
svc_a1:
  description: Says where a parcel is and when it will arrive.
  spoilt: Queries the carrier table by key.
  parameter: number
  requests:
    - Where is my parcel [PX4471]?
    - Has package [LM2093] left the depot yet?
    - When will shipment [QT8810] arrive?
    - Track [ZB5527] for me.
    - I am still waiting for delivery [HK3306], how far has it got?
    - Is [RD7742] out for delivery today?
    - My box [WN1185] has not turned up, can you find it?
    - What is the shipping status of [CE9064]?
    - Will [JY6238] reach me before the weekend?
    - Give me the latest scan of parcel [VA2751].
svc_b2:
  description: Refunds the money for a purchase.
  spoilt: Posts a line to the ledger.
  parameter: product
  requests:
    - I want my money back for the [blender].
    - Please refund the [desk lamp].
    - The [kettle] came broken, so reimburse me.
    - Can I be repaid for the [rain jacket]?
    - Give me a refund on my [headphones].
    - I sent the [yoga mat] back and would like the payment returned.
    - Credit my card again for the faulty [toaster].
    - You owe me what I paid for the [backpack].
    - Issue a refund for the [coffee grinder].
    - The [sandals] fell apart, I expect my cash returned.
svc_c3:
  description: Resets the password of a user who cannot log in.
  spoilt: Sends the weekly newsletter.
  parameter: user
  requests:
    - I forgot my password, my login is [mkovacs].
    - Reset the password of [tlindgren].
    - User [aokafor] is locked out and cannot sign in.
    - I cannot log in as [jbrandt] any more.
    - Please give [rsato] a new password.
    - My account [pdubois] rejects my password.
    - Help [nhaddad] get back into her account.
    - The sign-in for [ewalsh] fails, the passphrase is lost.
    - Send [cmoreno] a link to choose another password.
    - I no longer remember the credentials for [ypark].
svc_d4:
  description: Finds the nearest shop in a town, with its opening hours.
  spoilt: Returns a record from the directory.
  parameter: town
  requests:
    - Do you have a shop in [Leeds]?
    - When does your [Bremen] store open?
    - Where is the nearest branch to [Utrecht]?
    - Is the outlet in [Lyon] open on Sunday?
    - What time do you close in [Turin]?
    - I am in [Gdansk], which of your stores can I visit?
    - Give me the address of the [Malmo] shop.
    - What are the opening hours in [Bilbao]?
    - Can I walk into a store near [Graz]?
    - Find a branch for me around [Cork].
svc_e5:
  description: Shows the reviews and ratings that customers gave a product.
  spoilt: Fetches the attached text items.
  parameter: product
  requests:
    - What do buyers say about the [air fryer]?
    - Show me reviews of the [tent].
    - How many stars does the [electric razor] get?
    - Are people happy with the [robot vacuum]?
    - Is the [office chair] rated well?
    - I would like other customers' opinions on the [juicer].
    - Any complaints from owners of the [smart watch]?
    - Read me the feedback on the [hair dryer].
    - What is the average rating of the [road bike]?
    - Do shoppers recommend the [rice cooker]?
svc_f6:
  description: Says whether a product is in stock, and how many are left.
  parameter: product
  requests:
    - Is the [monitor] in stock?
    - How many of the [wool scarf] are left?
    - Do you still have the [frying pan] available?
    - Has the [chess set] sold out?
    - Check the inventory for the [drill].
    - Are there any units of the [pillow] remaining?
    - Is the [telescope] available right now?
    - Tell me the stock level of the [keyboard].
    - Have you run out of the [umbrella]?
    - Could you supply ten of the [notebook] from stock?
svc_g7:
  description: Applies a discount code or voucher to the basket.
  parameter: code
  requests:
    - Use the coupon [SPRING15].
    - I have a voucher, [GIFT40].
    - Apply discount code [HELLO5].
    - Can you redeem [BLACKFRI] on my basket?
    - Add the promo [SAVE20] at checkout.
    - My discount is [STUDENT10], please take it off the total.
    - Enter [FREESHIP] as my promotional code.
    - Does [WINTER30] bring the price down? Try it.
    - Put the code [LOYAL25] on my cart.
    - I would like to spend my voucher [BDAY12].
